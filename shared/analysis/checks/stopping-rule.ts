// Decides a relative threshold, which a job looks at again after every repeat that it adds.

import type { Verdict } from '../../contract/findings.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Condition } from '../../contract/threshold.ts';
import { type Noise, reachOf } from '../../stats/estimate.ts';

/** The most chance that a check passes when it should not, and that a job fails when it should not. */
const ALPHA = 0.05;

export interface Looks {
  /** The trials at the first look, at this one, and at the last that there can be. */
  first: number;
  current: number;
  last: number;
}

/**
 * The looks share the error, so that together they stay within it. The last gets half, because a job that
 * gets that far is a close call and needs the power.
 */
export function alphaAt({ first, current, last }: Looks): number {
  const earlier = last - first;
  if (earlier <= 0) return ALPHA;
  return current >= last ? ALPHA / 2 : ALPHA / 2 / earlier;
}

export interface Ruling {
  outcome: Verdict;
  bounds: [number, number];
}

/**
 * A job passes only if all its checks do, so a pass needs no correction for their number. One false
 * failure fails it, so the `checks` share that error.
 */
export function rule(
  logRatio: number,
  noise: Noise,
  condition: Condition,
  alpha: number,
  checks: number,
): Ruling {
  const isFloor = condition.operator.startsWith('>');
  const [toPass, toFail] = [reachOf(noise, alpha), reachOf(noise, alpha / checks)];
  const low = Math.exp(logRatio - (isFloor ? toPass : toFail));
  const high = Math.exp(logRatio + (isFloor ? toFail : toPass));
  const [above, below] = isFloor ? (['pass', 'fail'] as const) : (['fail', 'pass'] as const);
  const outcome = low > condition.limit ? above : high < condition.limit ? below : 'inconclusive';
  return { outcome, bounds: [low, high] };
}

/**
 * The fewest repeats with four chances in five of a decision, if the figures so far are the truth.
 * `noiseAt` foresees the noise. Null when no number that a job may ask for would do.
 */
export function repeatsToDecide(
  gap: number,
  current: number,
  noiseAt: (repeats: number) => Noise,
  checks: number,
): number | null {
  for (let repeats = current + 1; repeats <= LIMITS.repeats; repeats++) {
    const noise = noiseAt(repeats);
    if (reachOf(noise, ALPHA / 2 / checks) + reachOf(noise, 0.2) <= gap) return repeats;
  }
  return null;
}
