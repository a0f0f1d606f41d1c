// A comparison in plain words.

import type { Comparison } from '../../contract/findings.ts';
import { rateText } from '../../planning/option-labels.ts';
import type { PairNames } from './pairs.ts';

type Facts = Omit<Comparison, 'sentence' | 'evidence'>;

/** Whole percents, unless that would hide a small change or turn a large drop into 100%. */
function percentOf(ratio: number): string {
  const size = Math.abs(ratio - 1) * 100;
  const digits =
    size < 0.095 || (ratio < 1 && size > 99.9) ? 2 : size < 9.95 || (ratio < 1 && size > 99) ? 1 : 0;
  return Number(size.toFixed(digits)).toLocaleString('en-US');
}

export const signedChange = (ratio: number): string =>
  percentOf(ratio) === '0' ? '0%' : `${ratio < 1 ? '-' : '+'}${percentOf(ratio)}%`;

const timesOf = (ratio: number): string => Number(ratio.toPrecision(2)).toLocaleString('en-US');

/** A sentence may open with a name, which keeps its case. */
export const capitalised = (clause: string): string => clause.replace(/^the /, 'The ');

/** From here on, "4 times" reads better than "300% more". */
const TIMES_FROM = 3;

function claim(
  { metric, ratio, objective, figure, referenceFigure }: Facts,
  { subject, reference }: PairNames,
  unit: string,
): string {
  if (objective && metric === 'tps') {
    const [ours, theirs] = [figure, referenceFigure].map((rate) => rateText(Number(rate.toPrecision(3))));
    return `${subject} holds ${objective} up to ${ours}, against ${theirs} for ${reference}, a change of ${signedChange(ratio)}`;
  }
  if (metric.startsWith('p')) {
    const size =
      ratio >= TIMES_FROM
        ? `${timesOf(ratio)} times that of`
        : `${percentOf(ratio)}% ${ratio < 1 ? 'lower' : 'higher'} than that of`;
    return `the ${metric} latency of ${subject} is ${size} ${reference}`;
  }
  if (ratio >= TIMES_FROM) return `${subject} does ${timesOf(ratio)} times as many ${unit} as ${reference}`;
  return `${subject} does ${percentOf(ratio)}% ${ratio < 1 ? 'fewer' : 'more'} ${unit} than ${reference}`;
}

/** For an interval that lies on one side of 1. */
function span(ratio: number, [low, high]: [number, number]): string {
  if (ratio >= TIMES_FROM) return `${timesOf(low)} to ${timesOf(high)} times`;
  return ratio < 1 ? `${percentOf(high)} to ${percentOf(low)}%` : `${percentOf(low)} to ${percentOf(high)}%`;
}

function finding(facts: Facts, names: PairNames, events: string, family: number): string {
  const { metric, ratio, interval, outcome } = facts;
  const unit = `${events} ${metric === 'tps' ? 'a second' : 'per dollar'}`;
  const sample = facts.objective ? 'search' : 'trial';
  const stated = claim(facts, names, unit);
  if (!interval) return `${stated}, but this is untested: a single ${sample} shows nothing of the noise.`;
  if (outcome !== 'no_clear_difference') return `${stated} (${span(ratio, interval)}).`;
  const [low, high] = interval;
  if (facts.objective && low <= 1 && high >= 1)
    return `${stated}, which is no clear difference (${signedChange(low)} to ${signedChange(high)}).`;
  if (low > 1 || high < 1)
    return `${stated} (${span(ratio, interval)}), but among ${family} comparisons that could be chance.`;
  const what = metric.startsWith('p') ? `${metric} latency` : unit;
  return `${names.subject} and ${names.reference} show no clear difference in ${what} (${signedChange(low)} to ${signedChange(high)}).`;
}

/** `events` is what they are called, and `family` how many comparisons the outcome was corrected for. */
export function sentenceOf(facts: Facts, names: PairNames, events: string, family: number): string {
  const caveat =
    facts.method === 'unpaired_trials' && facts.interval
      ? ' How much jobs vary between themselves is unknown.'
      : '';
  const { unfairness, outcome, metric, ratio } = facts;
  let sentence = `${finding(facts, names, events, family)}${caveat}`;
  if (unfairness && outcome === 'untested')
    sentence = `${unfairness}, so the change in ${metric === 'transactionsPerDollar' ? `${events} per dollar` : metric} (${signedChange(ratio)}) is no finding.`;
  else if (unfairness) sentence = `${unfairness}. Even so, ${sentence}`;
  return names.setting ? names.setting + sentence : capitalised(sentence);
}
