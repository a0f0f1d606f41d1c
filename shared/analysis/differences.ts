// A job's differences: those that its diff found, and the errors that only one side had in the trials.

import { formatCount, listed } from '../base/text/format.ts';
import {
  DIFFERENCE_KINDS,
  type DiffCoverage,
  type Difference,
  type DiffRecord,
} from '../contract/differences.ts';
import type { OperationComparison } from '../contract/findings.ts';
import type { CellResult } from '../contract/result.ts';
import type { Warning } from '../contract/warning.ts';
import { sum } from '../stats/estimate.ts';

/** Deadlocks and waits for a lock come of the load, and not of the statement. */
const CONTENTION = ['1213', '1205', '1020'];
/** That all of an operation's errors fall on one of two equal sides. It is small, since there may be 1,000 operations. */
const MOST_CHANCE = 1e-6;

interface Attempts {
  total: number;
  byCode: Map<string, number>;
}

function attemptsOf(cells: CellResult[], ids: string[]): Map<string, Attempts> {
  const byName = new Map<string, Attempts>();
  for (const { name, events, errors } of cells.flatMap(({ id, operations }) =>
    ids.includes(id) ? operations : [],
  )) {
    const { total = 0, byCode = new Map<string, number>() } = byName.get(name) ?? {};
    for (const [code, count] of Object.entries(errors.byCode))
      byCode.set(code, (byCode.get(code) ?? 0) + count);
    byName.set(name, { total: total + events + (errors.total ?? 0), byCode });
  }
  return byName;
}

/** A write is only ever run in a trial. */
function trialErrors(diff: DiffRecord, cells: CellResult[]): DiffRecord['found'] {
  const sides = ([0, 1] as const).map((side) =>
    attemptsOf(
      cells,
      diff.cells.map((pair) => pair[side]),
    ),
  );
  const known = new Set(diff.found.flatMap(({ kind, operation }) => (kind === 'error' ? operation : [])));
  return [diff.names.cell, diff.names.reference].flatMap((name, side) =>
    [...(sides[side] ?? [])].flatMap(([operation, ours]) => {
      const theirs = sides[1 - side]?.get(operation);
      if (!theirs || known.has(operation)) return [];
      const share = ours.total / (ours.total + theirs.total);
      const own = [...ours.byCode].filter(
        ([code, count]) =>
          /^\d+$/.test(code) &&
          !CONTENTION.includes(code) &&
          !theirs.byCode.has(code) &&
          share ** count < MOST_CHANCE,
      );
      if (own.length === 0) return [];
      const message = `Only ${name} failed it with error ${listed(own.map(([code]) => code))}, in ${formatCount(sum(own.map(([, count]) => count)))} of ${formatCount(ours.total)} events.`;
      return {
        kind: 'error' as const,
        operation,
        sql: diff.statements[operation] ?? '',
        message,
        plans: null,
      };
    }),
  );
}

export const foundIn = (diff: DiffRecord, cells: CellResult[]): DiffRecord['found'] => [
  ...diff.found,
  ...trialErrors(diff, cells),
];

/** Errors come first, then results, then plans from the one that adds the most time. */
export function differencesOf(
  diffs: DiffRecord[],
  cells: CellResult[],
  compared: OperationComparison[],
): Difference[] {
  const ranked = diffs.flatMap((diff) => {
    const { cell, reference } = diff;
    const medians = compared.filter(
      (one) =>
        one.metric === 'p50' &&
        one.cell === cell &&
        one.reference.cell === reference &&
        one.differsIn !== 'job',
    );
    const byOperation = new Map(medians.map((one) => [one.operation, one]));
    return foundIn(diff, cells).map(({ kind, operation, sql, message, plans }) => {
      const { ratio = null, addedTime = 0 } = byOperation.get(operation) ?? {};
      return {
        difference: { kind, operation, sql, cell, reference, message, plans, ratio },
        addedTime: addedTime ?? 0,
      };
    });
  });
  const urgencyOf = ({ difference }: (typeof ranked)[number]): number =>
    DIFFERENCE_KINDS.indexOf(difference.kind);
  return ranked
    .sort((a, b) => urgencyOf(a) - urgencyOf(b) || b.addedTime - a.addedTime)
    .map(({ difference }) => difference);
}

export const coverageOf = ({
  cells: _cells,
  found: _found,
  refusedByBoth: _refused,
  statements: _statements,
  ...coverage
}: DiffRecord): DiffCoverage => coverage;

export function diffWarnings(diffs: DiffRecord[]): Warning[] {
  return diffs.flatMap(({ names, refusedByBoth: [first, ...others] }) => {
    if (!first) return [];
    const more = others.length
      ? ` They also refuse ${listed(
          others.map(({ operation }) => operation),
          10,
        )}.`
      : '';
    const message = `Both ${names.reference} and ${names.cell} refuse operation ${first.operation}, so it is left out: ${first.message}.${more}`;
    return { code: 'refused_by_both', message };
  });
}
