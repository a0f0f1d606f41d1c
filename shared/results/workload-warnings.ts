// Warnings that come from the workload and the fleet, and need no evidence from the server.

import { formatCount, formatFigure, formatPercent } from '../text/format.ts';
import type { StoredCell } from './result.ts';

type Rule = (cell: Omit<StoredCell, 'warnings'>) => string | undefined;

/** Concurrent deletes cause a few misses in any run. */
const MISSES_WORTH_A_WARNING = 0.01;

export const WORKLOAD_RULES: Record<string, Rule> = {
  empty_reads: ({ emptyReads, queries }) => {
    if (!emptyReads || !queries || emptyReads < MISSES_WORTH_A_WARNING * queries.read) return;
    return `${formatCount(emptyReads)} reads (${formatPercent(emptyReads / queries.read)}) found no rows, which is faster than finding some. Check that the ranges that are drawn from match the data.`;
  },

  empty_writes: ({ emptyWrites, queries }) => {
    const share = emptyWrites && queries ? emptyWrites / (emptyWrites + queries.write) : 0;
    if (!emptyWrites || share < MISSES_WORTH_A_WARNING) return;
    return `${formatCount(emptyWrites)} writes (${formatPercent(share)}) changed no rows, which is faster than changing some. If the workload uses up its rows, load more or run for less time.`;
  },

  unequal_round_trips: ({ trials }) => {
    // A hop between zones adds about half a millisecond or more.
    const roundTripMs = trials
      .map(({ generator }) => generator.roundTripMs)
      .find((trips) => trips && trips.max - trips.min >= Math.max(0.4, trips.min / 2));
    if (!roundTripMs) return;
    return `Workers were ${formatFigure(roundTripMs.min)} to ${formatFigure(roundTripMs.max)} ms from the target, so latency depends on where each ran. Keep them in the target's zone, on machines that are not busy.`;
  },
};
