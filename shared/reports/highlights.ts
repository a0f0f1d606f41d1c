// What every report of a job leads with, as plain sentences. Each format escapes them in its own way.

import { worseOperationsOf } from '../analysis/comparisons/sentences.ts';
import { coveragePercent } from '../analysis/coverage.ts';
import { groupBy } from '../base/group-by.ts';
import { excerpt, listed, plural } from '../base/text/format.ts';
import { DIFFERENCE_KINDS, isBlocking } from '../contract/differences.ts';
import type { Check, Comparison, OperationComparison } from '../contract/findings.ts';
import type { CellResult, JobResult } from '../contract/result.ts';
import { hasBrokenInvariant, isInvariantCheck } from '../contract/self-checks.ts';
import { parseCondition } from '../contract/threshold.ts';
import { cellName } from '../planning/factors.ts';
import { sum } from '../stats/estimate.ts';

/** Such as "1 error and 2 plans differ". */
function differencesText({ differences = [] }: Partial<JobResult>): string | undefined {
  const counts = DIFFERENCE_KINDS.flatMap((kind) => {
    const count = differences.filter((one) => one.kind === kind).length;
    return count ? plural(count, kind) : [];
  });
  return counts.length ? `${listed(counts)} ${differences.length > 1 ? 'differ' : 'differs'}` : undefined;
}

/** What is wrong with the data, or with the drill, whatever the speed. */
function alarmText({ cells }: JobResult): string | undefined {
  const broken = cells.flatMap(({ invariants = [] }) => invariants).find(({ holds }) => holds === false);
  if (broken) return `invariant "${excerpt(broken.name, 40)}" is broken`;
  const lost = sum(cells.map(({ ledger }) => ledger?.lost ?? 0));
  if (lost) return `${plural(lost, 'write')} ${lost === 1 ? 'was' : 'were'} lost`;
  const action = cells.flatMap(({ actions = [] }) => actions).find(({ outcome }) => outcome !== 'succeeded');
  return action && `action ${excerpt(action.name, 40)} did not succeed`;
}

/** Such as "failed 1 of 4 checks", or "succeeded, but operation pay is worse". */
export function outcomeText(job: JobResult): string {
  const { status, verdict, checks } = job;
  if (status !== 'succeeded')
    return job.unrestored?.length ? `${status}, and a server is not put back` : status;
  const count = checks.filter(({ outcome }) => outcome === verdict).length;
  const share = `${count} of ${plural(checks.length, 'check')}`;
  const said = verdict
    ? { pass: `passed ${share}`, fail: `failed ${share}`, inconclusive: `inconclusive on ${share}` }[verdict]
    : status;
  // Where the total is worse, the findings say so first anyway.
  const [worst] = worseOperations(
    job,
    job.comparisons.filter(({ outcome }) => outcome !== 'worse'),
  );
  // The operations of a setup that has lost are no news.
  const [winner] = job.winners ?? [];
  const alarm = alarmText(job);
  if (winner && !verdict && !alarm && !job.differences.some(isBlocking))
    return job.winners.every(({ setup }) => setup === winner.setup)
      ? `${excerpt(winner.setup, 60)} wins`
      : 'several setups win';
  const news =
    alarm ?? differencesText(job) ?? (worst && `operation ${excerpt(worst.operation, 40)} is worse`);
  const whole =
    verdict && job.coverage ? `${said}, with ${coveragePercent(job.coverage)} of statements compared` : said;
  return news ? `${whole}, ${verdict === 'fail' ? 'and' : 'but'} ${news}` : whole;
}

/** A comparison that was not fair says so, in place of "untested". */
export const outcomeWord = (item: { outcome: string; unfairness?: string | null }): string =>
  item.unfairness && item.outcome === 'untested' ? 'unequal' : item.outcome;

const URGENCY = 'fail unequal worse inconclusive better pass no_clear_difference untested'.split(' ');
const urgencyOf = (item: { outcome: string }): number => URGENCY.indexOf(outcomeWord(item));

type Compared = Pick<JobResult, 'comparisons' | 'operationComparisons'>;

/** The headline of each of a pair's operations, from the worst. None for a workload of one operation. */
export function operationsOfPair(
  { cell, reference, differsIn }: Comparison,
  { operationComparisons = [] }: Partial<Compared>,
): OperationComparison[] {
  const own = operationComparisons.filter(
    (some) =>
      some.headline &&
      some.cell === cell &&
      some.reference.cell === reference.cell &&
      some.differsIn === differsIn,
  );
  const isWorse = ({ outcome }: Comparison): number => Number(outcome === 'worse');
  return own.length > 1 ? own.toSorted((a, b) => isWorse(b) - isWorse(a) || b.ratio - a.ratio) : [];
}

/** Over all pairs, from the worst. */
export const worseOperations = (job: Compared, totals = job.comparisons): OperationComparison[] =>
  worseOperationsOf(totals.flatMap((total) => (total.headline ? operationsOfPair(total, job) : [])));

/** Clear differences first, so that a report that must cut the list keeps them. A pair ranks with its worst operation. */
export function headlinesOf(job: Compared): Comparison[] {
  const ranked = job.comparisons
    .filter(({ headline }) => headline)
    .map((headline) => ({
      headline,
      rank: Math.min(...[headline, ...worseOperations(job, [headline])].map(urgencyOf)),
    }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ headline }) => headline);
}

/** How far an operation is on the wrong side of its limit, as a ratio. An invariant goes first, and other checks keep their order. */
function excessOf({ check, operation, ratio, observed }: Check): number {
  if (isInvariantCheck({ check })) return Number.MAX_VALUE;
  if (!operation) return 0;
  const { limit, operator, isRelative } = parseCondition(check);
  const excess = ((isRelative ? ratio : observed) ?? 0) / limit || 0;
  return Math.min(operator.startsWith('>') ? 1 / excess : excess, Number.MAX_VALUE);
}

/** Failures first, and of operations the worst. */
export const mostUrgentChecks = (checks: Check[]): Check[] =>
  checks.toSorted((a, b) => urgencyOf(a) - urgencyOf(b) || excessOf(b) - excessOf(a));

export function checkLines({ checks, cells }: JobResult): { outcome: string; text: string }[] {
  const names = new Map(cells.map((cell) => [cell.id, cells.length > 1 && cellName(cell)]));
  return mostUrgentChecks(checks).map(({ check, cell, operation, stage, outcome, reason }) => {
    const subject = [operation ? `operation ${operation}` : stage && `stage ${stage}`, names.get(cell)]
      .filter(Boolean)
      .join(' on ');
    return { outcome, text: `${check}${subject && ` (${subject})`}: ${reason}` };
  });
}

/** A capacity search overloads its target on purpose, so only the rates that it settled on can be in doubt. */
function cellsThatCount({ cells, capacity }: JobResult): CellResult[] {
  return capacity.length
    ? cells.filter(({ id }) => capacity.some(({ cell, from }) => (cell ?? from) === id))
    : cells;
}

/** The job's own warnings, then up to `most` cells for each code. */
export function warningLines(job: JobResult, most: number): string[] {
  const all = cellsThatCount(job).flatMap((cell) => cell.warnings.map((warning) => ({ ...warning, cell })));
  const ofCells = groupBy(all, ({ code }) => code).flatMap((alike) => {
    const isOfAll =
      alike.length === job.cells.length && alike.every(({ message }) => message === alike[0].message);
    if (isOfAll) return job.cells.length > 1 ? `Every cell: ${alike[0].message}` : alike[0].message;
    const lines = alike.slice(0, most).map(({ cell, message }) => `${cellName(cell)}: ${message}`);
    const more = alike.length - lines.length;
    return more
      ? [...lines, `${plural(more, 'more cell')} got the warning ${alike[0].code}; the JSON lists them.`]
      : lines;
  });
  return [...job.warnings.map(({ message }) => message), ...ofCells];
}

/** What becomes of a job in the baselines of later ones, where that is not the usual. */
export function acceptanceLines({ id, verdict, acceptedAt, labels, spec, cells }: JobResult): string[] {
  if (acceptedAt) return ['This job was accepted, so baselines that are chosen by its labels start from it.'];
  if (verdict !== 'fail' || !spec.baseline || !('labels' in spec.baseline)) return [];
  if (hasBrokenInvariant(cells)) return [];
  const wanted = Object.entries(spec.baseline.labels);
  return wanted.every(([name, value]) => labels[name] === value)
    ? [
        `If this change is meant, run "dbswarm accept ${id}". Until then, the job stays out of later baselines.`,
      ]
    : [];
}

export const deliveryLines = ({ notifications }: JobResult): string[] =>
  notifications.flatMap(({ channel, error }) => (error ? `Channel ${channel} was not told. ${error}` : []));

/** Those that the job's error does not state already. */
export const unrestoredLines = ({ unrestored, error }: JobResult): string[] =>
  unrestored.flatMap(({ message }) => (error?.message.includes(message) ? [] : message));
