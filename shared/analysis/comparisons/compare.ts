import { COMPARED_METRICS, type Comparison } from '../../contract/findings.ts';
import { eventsCalled } from '../../planning/option-labels.ts';
import { holm, pValueOf, reachOf } from '../../stats/estimate.ts';
import { explain } from '../evidence/explain.ts';
import { type Unfairness, unfairnessOf } from './fairness.ts';
import { estimateOf, type Namer, type Pair, type PairEstimate } from './pairs.ts';
import { sentenceOf } from './sentences.ts';
import type { Side } from './side.ts';

/** The chance that a job of identical sides calls any of them different, for each metric. */
const ALPHA = 0.05;

interface Draft {
  pair: Pair;
  metric: Comparison['metric'];
  estimate: PairEstimate;
}

export const tidy = (value: number): number => Number(value.toPrecision(6));

function draftsOf(pair: Pair): Draft[] {
  const drafts = COMPARED_METRICS.flatMap((metric): Draft[] => {
    const estimate = estimateOf(pair, metric);
    return estimate ? [{ pair, metric, estimate }] : [];
  });
  const perTps = ({ transactionsPerDollar, tps }: Side): number => (transactionsPerDollar ?? 0) / tps;
  const [ours, theirs] = [perTps(pair.cell), perTps(pair.reference)];
  const speed = drafts.find(({ metric }) => metric === 'tps')?.estimate;
  if (pair.differsIn !== 'target' || !speed || !ours || !theirs) return drafts;
  // Prices are exact, so they move the estimate and add no noise.
  const estimate = {
    ...speed,
    figure: speed.figure * ours,
    logRatio: speed.logRatio + Math.log(ours / theirs),
  };
  return [...drafts, { pair, metric: 'transactionsPerDollar', estimate }];
}

/** A rate fixes the throughput, so then the tail tells two sides apart. An imported log may hold only p95. */
function headlineOf(pair: Pair, drafts: Draft[]): Draft | undefined {
  const order = pair.cell.rate === null ? ['tps'] : ['p99', 'p95', 'p50'];
  return order.map((name) => drafts.find(({ metric }) => metric === name)).find(Boolean);
}

function testsOf(drafts: Draft[]): Map<Draft, { pValue: number; adjusted: number; family: number }> {
  const entries = [...new Set(drafts.map(({ metric }) => metric))].flatMap((name) => {
    const family = drafts.flatMap((draft) => {
      const { logRatio, noise } = draft.estimate;
      return draft.metric === name && noise ? [{ draft, pValue: pValueOf(logRatio, noise) }] : [];
    });
    const adjusted = holm(family.map(({ pValue }) => pValue));
    return family.map(
      ({ draft, pValue }, index) =>
        [draft, { pValue, adjusted: adjusted[index] ?? 1, family: family.length }] as const,
    );
  });
  return new Map(entries);
}

/** A side that loses although the odds were with it has lost. Nothing else can be said of an unfair pair. */
function fairOutcome(
  measured: Comparison['outcome'],
  unfairness: Unfairness | undefined,
): Comparison['outcome'] {
  const loser = measured === 'worse' ? 'cell' : measured === 'better' && 'reference';
  return !unfairness || unfairness.flatters === loser ? measured : 'untested';
}

export function comparePairs(pairs: Pair[], namer: Namer): Comparison[] {
  const byPair = pairs.map((pair) => ({ pair, drafts: draftsOf(pair) }));
  const tests = testsOf(byPair.flatMap(({ drafts }) => drafts));

  return byPair.flatMap(({ pair, drafts }) => {
    const names = namer.pair(pair);
    const headline = headlineOf(pair, drafts);
    const unfairness = unfairnessOf(pair, names);
    return drafts.map((draft): Comparison => {
      const { logRatio, noise, method, samples, figure } = draft.estimate;
      const test = tests.get(draft);
      const reach = noise && reachOf(noise, ALPHA / 2);
      const direction = logRatio > 0 === draft.metric.startsWith('p') ? 'worse' : 'better';
      const measured = test ? (test.adjusted < ALPHA ? direction : 'no_clear_difference') : 'untested';
      const facts: Omit<Comparison, 'sentence' | 'evidence'> = {
        cell: pair.cell.capacity?.cell ?? pair.cell.id,
        reference: {
          cell: pair.reference.capacity?.cell ?? pair.reference.id,
          jobs: pair.differsIn === 'job' ? pair.stored.map(({ job }) => job) : [],
        },
        differsIn: pair.differsIn,
        metric: draft.metric,
        objective: pair.cell.capacity?.slo ?? null,
        headline: draft === headline,
        figure: tidy(figure),
        referenceFigure: tidy(figure / Math.exp(logRatio)),
        ratio: tidy(Math.exp(logRatio)),
        interval:
          reach === null ? null : [tidy(Math.exp(logRatio - reach)), tidy(Math.exp(logRatio + reach))],
        outcome: fairOutcome(measured, unfairness),
        unfairness: unfairness?.fact ?? null,
        method,
        samples,
        pValue: test ? tidy(test.pValue) : null,
        adjustedPValue: test ? tidy(test.adjusted) : null,
      };

      return {
        ...facts,
        sentence: sentenceOf(facts, names, eventsCalled(pair.cell), test?.family ?? 0),
        evidence: facts.headline ? explain(pair, names) : [],
      };
    });
  });
}
