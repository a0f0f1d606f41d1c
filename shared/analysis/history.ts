// How each cell's figures have moved from job to job.

import { must } from '../base/errors.ts';
import { groupBy } from '../base/group-by.ts';
import { COMPARED_METRICS } from '../contract/findings.ts';
import type { HistorySeries } from '../contract/history.ts';
import type { Capacity } from '../contract/job.ts';
import { pairingEffectOf } from '../contract/pairings.ts';
import type { CellResult } from '../contract/result.ts';
import { ALL_FACTORS, allBut, keyBy, nameBy } from '../planning/factors.ts';
import { eventsCalled, withOptionLabels } from '../planning/option-labels.ts';
import { meanInterval } from '../stats/estimate.ts';
import { figureOf } from './cells/figures.ts';
import { searchesOf } from './checks/capacity-search.ts';

export interface PastJob {
  id: string;
  cells: CellResult[];
  search: Capacity | null | undefined;
}

type Entry = CellResult & { job: string; objective: string | null };

/** A search stands as the cell at the rate that it found. */
function entriesOf({ id: job, cells, search }: PastJob): Entry[] {
  if (!search) return cells.map((cell) => ({ ...cell, job, objective: null }));
  return searchesOf(cells, search).flatMap(({ from, best }) =>
    best
      ? { ...best, id: from.id, tps: best.rate ?? 0, rate: null, trials: [], job, objective: search.slo }
      : [],
  );
}

/** Takes the jobs newest first. Cells share a series only if every option agrees: another data size is no change of speed. */
export function seriesOver(jobs: PastJob[]): HistorySeries[] {
  const groups = groupBy(
    jobs.flatMap(entriesOf),
    (entry) => keyBy(entry, ALL_FACTORS) + entry.objective + pairingEffectOf(entry),
  );
  // Across jobs, variants can differ in options that no job varied.
  const newest = withOptionLabels(groups.map(([entry]) => entry));
  return groups.flatMap((entries, index) => {
    const cell = must(newest[index], 'the newest cell');
    const { id, target, objective, rate } = cell;
    const load = [
      nameBy(cell, allBut('target'), 'sentence'),
      objective && `highest rate with ${objective}`,
      pairingEffectOf(cell),
    ]
      .filter(Boolean)
      .join(', ');
    return COMPARED_METRICS.flatMap((metric) => {
      const points = entries.toReversed().flatMap((entry) => {
        const value = figureOf(entry, metric);
        const interval = metric === 'tps' ? meanInterval(entry.trials.map(({ tps }) => tps)) : null;
        return value === null
          ? []
          : { job: entry.job, value, interval, warnings: entry.warnings.map(({ code }) => code) };
      });
      const unit = metric === 'tps' ? `${eventsCalled(cell)}/s` : `${metric} latency, ms`;
      const headline = metric === (rate === null ? 'tps' : 'p99');
      return points.length ? { cell: id, target, load, metric, objective, unit, headline, points } : [];
    });
  });
}
