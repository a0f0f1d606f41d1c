// What a diff means for a job's thresholds.

import { unique } from '../../base/group-by.ts';
import { listed, plural } from '../../base/text/format.ts';
import { type DiffRecord, isBlocking } from '../../contract/differences.ts';
import type { Check } from '../../contract/findings.ts';
import type { JobSpec } from '../../contract/job.ts';
import type { CellResult } from '../../contract/result.ts';
import { countsDifferences, parseCondition, satisfies, type Threshold } from '../../contract/threshold.ts';
import { isChosen } from '../../planning/factors.ts';
import { foundIn } from '../differences.ts';
import { unprovenOperations } from '../trial-errors.ts';
import type { EvaluatedCheck } from './checks.ts';

const operationsText = (names: string[]): string =>
  `${names.length > 1 ? 'operations' : 'operation'} ${listed(names, 5)}`;

function findingOf(
  { check, where }: Threshold,
  diff: DiffRecord,
  cells: CellResult[],
): Pick<Check, 'observed' | 'outcome' | 'reason'> {
  const isNamed = (operation: string): boolean => where?.operation?.includes(operation) ?? true;
  const found = foundIn(diff, cells).filter((one) => isBlocking(one) && isNamed(one.operation));
  const observed = found.length;
  const { cell, reference } = diff.names;
  const fact = observed
    ? `${cell} has ${plural(observed, 'difference')} from ${reference} in errors or results, in ${operationsText(unique(found.map(({ operation }) => operation)))}.`
    : `No error${diff.results ? ' or sampled result' : ''} differs between ${cell} and ${reference}.`;
  if (!satisfies(observed, parseCondition(check))) return { observed, outcome: 'fail', reason: fact };
  const unchecked = unique([...diff.unchecked, ...unprovenOperations(diff, cells)]).filter(isNamed);
  return unchecked.length
    ? {
        observed,
        outcome: 'inconclusive',
        reason: `${fact} It cannot pass, because ${operationsText(unchecked)} could not be compared.`,
      }
    : { observed, outcome: 'pass', reason: fact };
}

function ownChecks(threshold: Threshold, diff: DiffRecord, cells: CellResult[]): EvaluatedCheck[] {
  const { check, over, where } = threshold;
  const isCounting = countsDifferences(threshold);
  const ids = isCounting ? diff.cells.map(([id]) => id) : diff.cells.flat();
  if (where && !cells.some((cell) => ids.includes(cell.id) && isChosen(cell, where))) return [];
  const base = {
    check,
    cell: diff.cell,
    operation: null,
    over,
    observed: null,
    ratio: null,
    bounds: null,
    repeatsNeeded: null,
  };
  if (isCounting) return [{ check: { ...base, ...findingOf(threshold, diff, cells) }, wants: [] }];
  return diff.leftOut
    .filter((name) => where?.operation?.includes(name))
    .map((operation) => ({
      check: {
        ...base,
        operation,
        outcome: 'inconclusive',
        reason: 'It was not measured, because a side refuses it.',
      },
      wants: [],
    }));
}

/** Without `diff` the job would have failed, so a side that cannot run the whole workload does not pass on the rest. */
function withoutPass({ check, wants }: EvaluatedCheck, diffs: DiffRecord[]): EvaluatedCheck {
  const refused = diffs
    .filter(({ cells }) => check.outcome === 'pass' && cells.some(([id]) => id === check.cell))
    .flatMap(({ found, leftOut }) =>
      found.filter(({ kind, operation }) => kind === 'error' && leftOut.includes(operation)),
    );
  if (refused.length === 0) return { check, wants };
  const reason = `${check.reason} It cannot pass, because a side refuses ${operationsText(unique(refused.map(({ operation }) => operation)))}.`;
  return { check: { ...check, outcome: 'inconclusive', reason }, wants };
}

/** `measured` are the checks of the other thresholds. */
export const withDifferenceChecks = (
  measured: EvaluatedCheck[],
  { thresholds }: JobSpec,
  diffs: DiffRecord[],
  cells: CellResult[],
): EvaluatedCheck[] => [
  ...thresholds.flatMap((threshold) => diffs.flatMap((diff) => ownChecks(threshold, diff, cells))),
  ...measured.map((one) => withoutPass(one, diffs)),
];
