// The setups that ran under one load on one target, and which of them is ahead.

import { groupBy } from '../../base/group-by.ts';
import { allBut, keyBy } from '../../planning/factors.ts';
import { mean } from '../../stats/estimate.ts';
import type { Sample, Side } from '../comparisons/side.ts';
import { didLess, isPaused } from '../comparisons/side.ts';

export interface Contest {
  reference: Side;
  others: Side[];
  /** A rate fixes the throughput. */
  metric: 'tps' | 'p99';
}

export const contestsOf = (sides: Side[]): Contest[] =>
  groupBy(
    sides.filter(({ setup, capacity }) => setup && !capacity),
    (side) => keyBy(side, allBut('setup')),
  ).map(([reference, ...others]) => ({
    reference,
    others,
    metric: reference.rate === null ? 'tps' : 'p99',
  }));

/** On a log scale, where more is better. */
export const scoreOf = ({ all }: Sample, metric: Contest['metric']): number =>
  Math.log(all[metric] ?? Number.NaN) * (metric === 'tps' ? 1 : -1);

/** Failing is faster than working. */
export const mayWin = (side: Side, { reference }: Contest): boolean =>
  !didLess(side, reference) && !isPaused(side);

/** By the planned rounds alone, so that later trials are no part of the choice. Undefined unless it is ahead of the reference. */
export function leaderOf(contest: Contest, rounds: number, tolerance: number): Side | undefined {
  const planned = ({ samples }: Side): number[] =>
    samples.filter(({ repeat }) => repeat < rounds).map((sample) => scoreOf(sample, contest.metric));
  const [leader] = contest.others
    .filter(
      (side) =>
        planned(side).length === rounds && planned(side).every(Number.isFinite) && mayWin(side, contest),
    )
    .sort((a, b) => mean(planned(b)) - mean(planned(a)));
  return leader && mean(planned(leader)) - mean(planned(contest.reference)) > Math.log1p(tolerance)
    ? leader
    : undefined;
}
