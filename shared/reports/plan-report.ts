import { plural } from '../base/text/format.ts';
import { textTable, wrap } from '../base/text/text-table.ts';
import type { DryRun } from '../contract/dry-run.ts';
import { rateText, variantName } from '../planning/option-labels.ts';
import { planSentences } from './plan-sentences.ts';

export function planReport(plan: DryRun): string {
  const { spec, cells, trials } = plan;
  const rows = cells.map((cell) => [
    cell.target,
    variantName(cell),
    String(cell.connections),
    cell.rate === null ? '-' : rateText(cell.rate),
    String(cell.workers),
  ]);
  return [
    wrap(
      `${spec.name}: ${plural(cells.length, 'cell')}, ${plural(trials.length, 'trial')}. Nothing was run.`,
    ),
    textTable(['target', 'workload', 'conn', 'rate', 'workers'], rows, 2),
    planSentences(plan)
      .map(({ topic, text }) => wrap(`${topic}: ${text}`))
      .join('\n'),
  ].join('\n\n');
}
