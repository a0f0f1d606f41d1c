import { must } from '../../base/errors.ts';
import type { Comparison } from '../../contract/findings.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import { differing, nameBy } from '../../planning/factors.ts';
import { headlinesOf, operationsOfPair } from '../highlights.ts';
import type { Bar } from './bars.ts';
import { changeText, outcomeTag, referenceName } from './changes.ts';

export interface Forest {
  /** Their values and intervals are ratios of latency. */
  bars: (Bar & { tag: string })[];
  /** How many more there are. */
  leftOut: number;
}

const MOST_ROWS = 80;

/** A row for each operation of each pair, from the worst. Null for a workload of one operation. */
export function forestOf(
  cells: CellResult[],
  headlines: Comparison[],
  job: Pick<JobResult, 'cells' | 'targets' | 'comparisons' | 'operationComparisons'>,
): Forest | null {
  const telling = differing(cells);
  const bars = headlinesOf({ ...job, comparisons: headlines }).flatMap((headline) => {
    const cell = must(
      cells.find(({ id }) => id === headline.cell),
      'the cell of a comparison',
    );
    const group = `${nameBy(cell, telling.length ? telling : ['target'])} against ${referenceName(headline, job.cells)}`;
    return operationsOfPair(headline, job).map((found) => ({
      group,
      name: found.operation,
      target: job.targets.indexOf(cell.target),
      value: found.ratio,
      interval: found.outcome === 'untested' ? null : found.interval,
      trials: [],
      text: `${found.metric} ${changeText({ ...found, interval: null })}`,
      tag: outcomeTag(found),
    }));
  });
  return bars.length
    ? { bars: bars.slice(0, MOST_ROWS), leftOut: Math.max(bars.length - MOST_ROWS, 0) }
    : null;
}
