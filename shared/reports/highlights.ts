// What every report of a job leads with, as plain sentences. Each format escapes them in its own way.

import { groupBy } from '../base/group-by.ts';
import { plural } from '../base/text/format.ts';
import type { Comparison } from '../contract/findings.ts';
import type { CellResult, JobResult } from '../contract/result.ts';
import { cellName } from '../planning/factors.ts';

/** Such as "failed 1 of 4 checks". */
export function outcomeText({ status, verdict, checks }: JobResult): string {
  const count = checks.filter(({ outcome }) => outcome === verdict).length;
  const share = `${count} of ${plural(checks.length, 'check')}`;
  if (status !== 'succeeded' || !verdict) return status;
  return { pass: `passed ${share}`, fail: `failed ${share}`, inconclusive: `inconclusive on ${share}` }[
    verdict
  ];
}

/** A comparison that was not fair says so, in place of "untested". */
export const outcomeWord = (item: { outcome: string; unfairness?: string | null }): string =>
  item.unfairness && item.outcome === 'untested' ? 'unequal' : item.outcome;

const URGENCY = 'fail unequal worse inconclusive better pass no_clear_difference untested'.split(' ');
const mostUrgentFirst = <Item extends { outcome: string }>(items: Item[]): Item[] =>
  items.toSorted((a, b) => URGENCY.indexOf(outcomeWord(a)) - URGENCY.indexOf(outcomeWord(b)));

/** Clear differences first, so that a report that must cut the list keeps them. */
export const headlinesOf = ({ comparisons }: Pick<JobResult, 'comparisons'>): Comparison[] =>
  mostUrgentFirst(comparisons.filter(({ headline }) => headline));

/** Failures first. */
export function checkLines({ checks, cells }: JobResult): { outcome: string; text: string }[] {
  const names = new Map(cells.map((cell) => [cell.id, cells.length > 1 ? ` (${cellName(cell)})` : '']));
  return mostUrgentFirst(checks).map(({ check, cell, outcome, reason }) => ({
    outcome,
    text: `${check}${names.get(cell) ?? ''}: ${reason}`,
  }));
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
    const lines = alike
      .slice(0, most)
      .map(({ cell, message }) => (job.cells.length > 1 ? `${cellName(cell)}: ${message}` : message));
    const more = alike.length - lines.length;
    return more
      ? [...lines, `${plural(more, 'more cell')} got the warning ${alike[0].code}; the JSON lists them.`]
      : lines;
  });
  return [...job.warnings.map(({ message }) => message), ...ofCells];
}

/** What becomes of a job in the baselines of later ones, where that is not the usual. */
export function acceptanceLines({ id, verdict, acceptedAt, labels, spec }: JobResult): string[] {
  if (acceptedAt) return ['This job was accepted, so baselines that are chosen by its labels start from it.'];
  if (verdict !== 'fail' || !spec.baseline || !('labels' in spec.baseline)) return [];
  const wanted = Object.entries(spec.baseline.labels);
  return wanted.every(([name, value]) => labels[name] === value)
    ? [
        `If this change is meant, run "dbswarm accept ${id}". Until then, the job stays out of later baselines.`,
      ]
    : [];
}

export const deliveryLines = ({ notifications }: JobResult): string[] =>
  notifications.flatMap(({ channel, error }) => (error ? `Channel ${channel} was not told. ${error}` : []));
