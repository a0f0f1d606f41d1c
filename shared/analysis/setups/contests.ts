// The setups that ran under one load on one target, and which of them is ahead.

import { groupBy } from '../../base/group-by.ts';
import { allBut, keyBy } from '../../planning/factors.ts';
import { mean } from '../../stats/estimate.ts';
import { draftsFor, factsOfDraft, testsOf } from '../comparisons/compare.ts';
import type { InnerPair } from '../comparisons/pairs.ts';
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

export const setupPair = (cell: Side, reference: Side, counts: (sample: Sample) => boolean): InnerPair => ({
  factor: 'setup',
  differsIn: 'setup',
  cell: { ...cell, samples: cell.samples.filter(counts) },
  reference: { ...reference, samples: reference.samples.filter(counts) },
});

/**
 * By the planned rounds alone, so that later trials are no part of the choice. Of the setups that cannot be told
 * from the fastest, it is the one that risks least. Undefined unless it is ahead of the reference.
 */
export function leaderOf(
  contest: Contest,
  rounds: number,
  tolerance: number,
  riskTaken: (side: Side) => number,
): Side | undefined {
  const isPlanned = ({ repeat }: Sample): boolean => repeat < rounds;
  const planned = ({ samples }: Side): number[] =>
    samples.filter(isPlanned).map((sample) => scoreOf(sample, contest.metric));
  const lead = (side: Side): number => mean(planned(side)) - mean(planned(contest.reference));
  const ahead = contest.others
    .filter(
      (side) =>
        planned(side).length === rounds && planned(side).every(Number.isFinite) && mayWin(side, contest),
    )
    .filter((side) => lead(side) > Math.log1p(tolerance))
    .sort((a, b) => lead(b) - lead(a));
  const [fastest] = ahead;
  if (!fastest) return undefined;
  const isAsGood = (side: Side): boolean => {
    const drafts = draftsFor(setupPair(fastest, side, isPlanned), [contest.metric]);
    const isBeaten = drafts.some(
      (draft) => factsOfDraft(draft, testsOf(drafts).get(draft), undefined, tolerance).outcome === 'better',
    );
    // Under much noise nothing can be told apart, and one that is nearer the reference would only lose to it.
    return !isBeaten && lead(side) >= lead(fastest) / 2;
  };
  const safer = ahead.filter((side) => riskTaken(side) < riskTaken(fastest) && isAsGood(side));
  return safer.sort((a, b) => riskTaken(a) - riskTaken(b))[0] ?? fastest;
}
