// Holds a job's cells against its thresholds.

import { parseNumber } from '../input/quantities.ts';
import type { JobSpec } from '../jobs/job-spec.ts';
import { optionName } from '../jobs/workload-entry.ts';
import type { Check, Verdict } from '../results/check.ts';
import type { CellHeading, CellResult } from '../results/result.ts';
import { figureOf, formatMetric, type Metric } from './metrics.ts';
import type { Namer } from './names.ts';
import type { InnerPair, Pair } from './pairs.ts';
import { type Finding, relativeFinding } from './relative-check.ts';
import { doubtOf, type Over } from './side.ts';
import { type Condition, parseCondition, satisfies, type Where } from './threshold.ts';
import { worstOf } from './worst-interval.ts';

export interface Hearing {
  check: Check;
  /** The cells of which another trial could settle it. */
  wants: string[];
}

/** "10k" chooses the cell with 10000. */
const isSameValue = (typed: unknown, value: unknown): boolean =>
  typeof value === 'number' && typeof typed === 'string'
    ? parseNumber(typed) === value
    : JSON.stringify(typed) === JSON.stringify(value) ||
      (typeof value !== 'object' && String(typed) === String(value));

export function isChosen(
  cell: CellHeading,
  { target, workload, connections, rate, options = {} }: Where = {},
): boolean {
  const allows = (wanted: unknown[] | undefined, ...values: unknown[]): boolean =>
    !wanted || values.some((value) => wanted.includes(value));
  return (
    allows(target, cell.target) &&
    allows(workload, cell.workload, cell.use) &&
    allows(connections, cell.connections) &&
    allows(rate, cell.rate) &&
    Object.entries(options).every(([name, typed]) => isSameValue(typed, cell.options[optionName(name)]))
  );
}

/** The pairs that "baseline" means: stored jobs if the job names any, else the first target, else the first value. */
export function gatedPairs<Some extends Pick<Pair | InnerPair<CellHeading>, 'differsIn'>>(
  spec: JobSpec,
  pairs: Some[],
): Some[] {
  const kind = spec.baseline ? 'job' : spec.targets.length > 1 ? 'target' : 'option';
  return pairs.filter(({ differsIn }) => differsIn === kind);
}

function observedIn(cell: CellResult, metric: Metric, over: Over): number | null {
  if (over === 'all') return figureOf(cell, metric);
  return worstOf(
    metric,
    cell.trials.map((trial) => trial.worstInterval?.[metric]),
  );
}

export function absoluteFinding(observed: number | null, condition: Condition, over: Over): Finding {
  const { metric } = condition;
  if (observed === null) return { outcome: 'inconclusive', reason: `There are no samples of ${metric}.` };
  const reason = `${metric} is ${formatMetric(metric, observed)}${over === 'all' ? '' : ' in the worst interval'}.`;
  return { outcome: satisfies(observed, condition) ? 'pass' : 'fail', reason };
}

/** A doubt stops a pass. It does not excuse a failure, and more trials would not remove it. */
function doubting(finding: Finding, doubt: string | null): Finding {
  if (!doubt) return finding;
  if (finding.outcome === 'fail') return { ...finding, reason: `${finding.reason} Note that ${doubt}.` };
  const reason = `${finding.reason} It cannot pass, because ${doubt}.`;
  return { ...finding, outcome: 'inconclusive', reason, isOpen: false };
}

function doubtIn(pair: Pair, against: string): string | null {
  const theirs = (pair.differsIn === 'job' ? pair.stored : [pair.reference]).find(
    ({ doubt }) => doubt,
  )?.doubt;
  return pair.cell.doubt ?? (theirs ? `${theirs} for ${against}` : null);
}

const NO_BASELINE: Finding = {
  outcome: 'inconclusive',
  reason: 'There is no baseline: no stored job that "baseline" selects has a cell like this one.',
};

export function hearChecks(spec: JobSpec, cells: CellResult[], pairs: Pair[], namer: Namer): Hearing[] {
  const gated = gatedPairs(spec, pairs);
  const cases = spec.thresholds.flatMap((threshold) => {
    const condition = parseCondition(threshold.check);
    return cells
      .filter((cell) => isChosen(cell, threshold.where))
      .flatMap((cell) => {
        const own = condition.isRelative ? gated.filter((pair) => pair.cell.id === cell.id) : [];
        // Within a job, a cell with nothing to be held against is itself the baseline.
        const against = own.length || (condition.isRelative && !spec.baseline) ? own : [undefined];
        return against.map((pair) => ({ ...threshold, condition, cell, pair }));
      });
  });
  const rules = { ...spec, checks: cases.filter(({ pair }) => pair).length };

  return cases.map(({ check, over, condition, cell, pair }) => {
    const observed = observedIn(cell, condition.metric, over);
    const against = pair ? namer.pair(pair).reference : '';
    const finding = pair
      ? doubting(relativeFinding(pair, condition, over, against, rules), doubtIn(pair, against))
      : condition.isRelative
        ? NO_BASELINE
        : doubting(absoluteFinding(observed, condition, over), doubtOf(cell));
    const { outcome, reason, ratio = null, bounds = null, repeatsNeeded = null, isOpen } = finding;
    const sides = pair && pair.differsIn !== 'job' ? [pair.reference.id, cell.id] : [cell.id];
    return {
      check: { check, cell: cell.id, over, observed, ratio, bounds, outcome, reason, repeatsNeeded },
      wants: isOpen ? sides : [],
    };
  });
}

/** Thresholds that found nothing to check have not been met. */
export function verdictOf(spec: JobSpec, checks: Check[]): Verdict | null {
  if (spec.thresholds.length === 0) return null;
  if (checks.some(({ outcome }) => outcome === 'fail')) return 'fail';
  return checks.length && checks.every(({ outcome }) => outcome === 'pass') ? 'pass' : 'inconclusive';
}
