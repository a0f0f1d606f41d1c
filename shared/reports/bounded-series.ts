// The largest job has ten million intervals, which no request has the time or memory to read.

import { toMs } from '../base/input/quantities.ts';
import { isImported } from '../contract/job-status.ts';
import type { JobResult, SeriesPoint } from '../contract/result.ts';

/** Reads one trial's series, or else the whole job's. */
export type LoadSeries = (trial?: { cell: string; repeat: number }) => Promise<SeriesPoint[]>;

export const MOST_INTERVALS = 100_000;
const READS_AT_ONCE = 8;

/** The trials whose intervals come to no more than `most`, each cell's first before any second. */
export function trialsWithin({ spec, cells }: JobResult, most: number) {
  // An import's series is bounded by the size of its request.
  const intervalSeconds = isImported(spec) ? Infinity : toMs(spec.reportInterval) / 1000;
  const all = cells.flatMap(({ id, trials }) =>
    trials.map(({ repeat, seconds }) => ({ cell: id, repeat, seconds })),
  );
  let left = most;
  const trials = all
    .toSorted((a, b) => a.repeat - b.repeat)
    .filter(({ seconds }) => {
      left -= Math.ceil(seconds / intervalSeconds);
      return left >= 0;
    });
  return { trials, isAll: trials.length === all.length };
}

export async function boundedSeries(job: JobResult, load: LoadSeries): Promise<SeriesPoint[]> {
  const { trials, isAll } = trialsWithin(job, MOST_INTERVALS);
  if (isAll) return load();
  const parts: SeriesPoint[][] = [];
  for (let from = 0; from < trials.length; from += READS_AT_ONCE)
    parts.push(...(await Promise.all(trials.slice(from, from + READS_AT_ONCE).map((trial) => load(trial)))));
  return parts.flat();
}
