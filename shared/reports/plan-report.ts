import type { DryRun } from '../jobs/dry-run.ts';
import { rateText, variantName } from '../results/cell-name.ts';
import { formatDuration, formatUsd, plural } from '../text/format.ts';
import { textTable, wrap } from '../text/text-table.ts';

export function planReport({
  spec,
  cells,
  trials,
  mostTrials,
  loads,
  estimatedSeconds,
  estimatedCostUsd,
}: DryRun): string {
  const rows = cells.map((cell) => [
    cell.target,
    variantName(cell),
    String(cell.connections),
    cell.rate === null ? '-' : rateText(cell.rate),
    String(cell.workers),
  ]);
  const unless = spec.dataset === 'reuse' ? ', unless it is already there' : '';
  const loadLines = loads.map(({ target, workload, tables, rows: count, isReset }) => {
    if (!isReset)
      return `Loads ${plural(count, 'row')} into ${plural(tables.length, 'table')} on ${target} for ${workload}${unless}.`;
    const times = loads.filter(
      (load) => load.isReset && load.target === target && load.workload === workload,
    ).length;
    return `Puts the data on ${target} back as it was loaded before ${plural(times, 'trial')} of ${workload}.`;
  });
  const cost = estimatedCostUsd ? ` It costs about ${formatUsd(estimatedCostUsd)}.` : '';
  const cause = spec.capacity ? 'The capacity search' : 'An undecided threshold';
  const longest = formatDuration(Math.ceil((estimatedSeconds * mostTrials) / (trials.length || 1)) * 1000);
  const more =
    mostTrials > trials.length
      ? ` ${cause} can take it up to ${plural(mostTrials, 'trial')}, and ${longest}.`
      : '';
  return [
    wrap(
      `${spec.name}: ${plural(cells.length, 'cell')}, ${plural(trials.length, 'trial')}. Nothing was run.`,
    ),
    textTable(['target', 'workload', 'conn', 'rate', 'workers'], rows, 2),
    [...new Set(loadLines)].map((line) => wrap(line)).join('\n'),
    wrap(
      spec.loadOnly
        ? cost
        : `The trials take about ${formatDuration(estimatedSeconds * 1000)}, without loading.${cost}${more}`,
    ),
  ]
    .filter(Boolean)
    .join('\n\n');
}
