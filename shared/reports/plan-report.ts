import { plural } from '../base/text/format.ts';
import { textTable, wrap } from '../base/text/text-table.ts';
import type { DryRun } from '../contract/dry-run.ts';
import { ALL_FACTORS, COMPARED_FACTORS, FACTORS, nameBy } from '../planning/factors.ts';
import { planSentences } from './plan-sentences.ts';

export function planReport(plan: DryRun): string {
  const { spec, cells, trials } = plan;
  const rows = cells.map((cell) => [
    ...ALL_FACTORS.map((name) => nameBy(cell, [name], name === 'variant' ? 'short' : 'column') || '-'),
    String(cell.workers),
  ]);
  const heads = ALL_FACTORS.map((name) => (name === 'variant' ? 'workload' : FACTORS[name].head));
  return [
    wrap(
      `${spec.name}: ${plural(cells.length, 'cell')}, ${plural(trials.length, 'trial')}. Nothing was run.`,
    ),
    textTable([...heads, 'workers'], rows, COMPARED_FACTORS.length),
    planSentences(plan)
      .map(({ topic, text }) => wrap(`${topic}: ${text}`))
      .join('\n'),
  ].join('\n\n');
}
