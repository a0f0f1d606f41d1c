// What every report of a job leads with, as plain sentences. Each format escapes them in its own way.
import { groupBy } from '../group-by.ts';
import { cellName } from '../results/cell-name.ts';
import type { Comparison, SettingDifference } from '../results/comparison.ts';
import type { CellResult, JobResult } from '../results/result.ts';
import { formatBytes } from '../text/bytes.ts';
import { plural } from '../text/format.ts';

/** Such as "failed 1 of 4 checks". */
export function outcomeText({ status, verdict, checks }: JobResult): string {
  const count = checks.filter(({ outcome }) => outcome === verdict).length;
  const share = `${count} of ${plural(checks.length, 'check')}`;
  if (status !== 'succeeded' || !verdict) return status;
  return { pass: `passed ${share}`, fail: `failed ${share}`, inconclusive: `inconclusive on ${share}` }[
    verdict
  ];
}

const URGENCY = ['fail', 'worse', 'inconclusive', 'better', 'pass', 'no_clear_difference', 'untested'];

const mostUrgentFirst = <Item extends { outcome: string }>(items: Item[]): Item[] =>
  items.toSorted((a, b) => URGENCY.indexOf(a.outcome) - URGENCY.indexOf(b.outcome));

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

export function settingLines(differences: SettingDifference[]): string[] {
  const text = (name: string, value: string): string =>
    /_(size|capacity)$/.test(name) && !name.includes('_io_') && /^\d+$/.test(value)
      ? formatBytes(Number(value))
      : value;
  return groupBy(differences, ({ target, reference }) => `${target}/${reference}`).map((group) => {
    const list = group.map(
      ({ name, value, referenceValue }) =>
        `${name} ${text(name, value)} against ${text(name, referenceValue)}`,
    );
    return `${group[0].target} differs from ${group[0].reference} in its settings: ${list.join('; ')}.`;
  });
}

export const deliveryLines = ({ notifications }: JobResult): string[] =>
  notifications.flatMap(({ channel, error }) => (error ? `Channel ${channel} was not told. ${error}` : []));
