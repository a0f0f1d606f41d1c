// Holds a cell against its baseline.

import { LIMITS } from '../../contract/limits.ts';
import { type Condition, type Over, satisfies } from '../../contract/threshold.ts';
import { fromTwoSamples, type Noise } from '../../stats/estimate.ts';
import { tidy } from '../comparisons/compare.ts';
import { estimateOf, othersOf, type Pair } from '../comparisons/pairs.ts';
import { signedChange } from '../comparisons/sentences.ts';
import type { Side } from '../comparisons/side.ts';
import type { Finding } from './absolute-check.ts';
import { alphaAt, repeatsToDecide, rule } from './stopping-rule.ts';

export interface RelativeRules {
  repeats: number;
  maxRepeats: number;
  /** How many relative checks the job has. */
  checks: number;
}

/** The noise that more trials would leave. A stored baseline's part does not shrink. */
function foresee(pair: Pair, { metric }: Condition, over: Over, noise: Noise, trials: number) {
  const valuesOf = ({ samples }: Side): number[] => samples.map((sample) => sample[over][metric] ?? 0);
  const stored = pair.differsIn === 'job' ? valuesOf(pair.reference) : [];
  const fixed = (fromTwoSamples(stored, [1, 1], 0).noise?.standardError ?? 0) ** 2;
  return (repeats: number): Noise => {
    const ours = (Math.max(noise.standardError ** 2 - fixed, 0) * trials) / repeats;
    if (!fixed) return { standardError: Math.sqrt(ours), degrees: noise.degrees + repeats - trials };
    const spread = ours ** 2 / (repeats - 1) + fixed ** 2 / (stored.length - 1);
    return { standardError: Math.sqrt(ours + fixed), degrees: (ours + fixed) ** 2 / spread };
  };
}

function unmeasurable(pair: Pair, condition: Condition, over: Over, against: string): Finding {
  const isZero = pair.cell.samples.some((sample) => sample[over][condition.metric] === 0);
  const isTheirsSound = othersOf(pair).every(({ samples }) =>
    samples.every((sample) => sample[over][condition.metric]),
  );
  if (isZero && isTheirsSound && !satisfies(0, condition))
    return {
      outcome: 'fail',
      reason: `${condition.metric} fell to 0 in a trial, and never did for ${against}.`,
    };
  return {
    outcome: 'inconclusive',
    reason: `${condition.metric} is unknown or 0 in a trial, here or for ${against}, so there is no ratio.`,
  };
}

export function relativeFinding(
  pair: Pair,
  condition: Condition,
  over: Over,
  against: string,
  { repeats, maxRepeats, checks }: RelativeRules,
): Finding {
  const estimate = estimateOf(pair, condition.metric, over);
  if (!estimate) return unmeasurable(pair, condition, over, against);
  const { logRatio, noise, method, samples, trials } = estimate;
  const ratio = tidy(Math.exp(logRatio));

  const seen = `${condition.metric} is ${signedChange(ratio)} against ${against}`;
  const caveat = method === 'unpaired_trials' ? ' How much jobs vary between themselves is unknown.' : '';
  if (!noise) {
    const isTheirs = method === 'unpaired_trials' && samples < 2;
    const remedy = isTheirs ? 'Run the baseline with 3 or more repeats' : 'It needs at least 3 repeats';
    const reason = `${seen}, but a single trial shows nothing of the noise. ${remedy}.`;
    return { outcome: 'inconclusive', reason, ratio, isOpen: !isTheirs, repeatsNeeded: isTheirs ? null : 3 };
  }

  // Repeats do not narrow the spread between jobs, so against those there is only one look.
  const last = method === 'stored_jobs' ? 0 : maxRepeats;
  // Unless it is paired, a single trial decides nothing, so it is no look.
  const first = pair.cell.pairedWith?.length ? repeats : Math.max(repeats, 2);
  const ruling = rule(logRatio, noise, condition, alphaAt({ first, current: trials, last }), checks);
  const [low, high] = ruling.bounds;
  const found = { outcome: ruling.outcome, ratio, bounds: [tidy(low), tidy(high)] as [number, number] };
  const stated = `${seen} (bounds ${signedChange(low)} to ${signedChange(high)}, from ${trials} ${trials === 1 ? 'trial' : 'trials'})`;
  const limit = `the limit of ${signedChange(condition.limit)}`;
  if (ruling.outcome !== 'inconclusive')
    return {
      ...found,
      reason: `${stated}, ${ruling.outcome === 'pass' ? 'within' : 'past'} ${limit}.${caveat}`,
    };

  const undecided = `${stated}, so it could lie on either side of ${limit}.`;
  if (method === 'stored_jobs') {
    const remedy =
      'The doubt is in how jobs vary, which repeats cannot settle: use more baseline jobs, widen the margin, or run both sides in one job.';
    return { ...found, reason: `${undecided} ${remedy}` };
  }
  const gap = Math.abs(logRatio - Math.log(condition.limit));
  const noiseAt = foresee(pair, condition, over, noise, trials);
  const repeatsNeeded = repeatsToDecide(gap, trials, noiseAt, satisfies(ratio, condition) ? 1 : checks);
  const remedy = repeatsNeeded
    ? `It would need about ${repeatsNeeded} repeats.`
    : `It would need more than ${LIMITS.repeats} repeats: widen the margin, or run longer trials.`;
  return { ...found, reason: `${undecided} ${remedy}${caveat}`, repeatsNeeded, isOpen: true };
}
