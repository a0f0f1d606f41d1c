// Which cells are compared, and what their trials say of the ratio between them.

import type { Comparison } from '../../contract/findings.ts';
import { isLatency, type Metric } from '../../contract/metrics.ts';
import type { CellHeading } from '../../contract/result.ts';
import type { Over } from '../../contract/threshold.ts';
import { differing, FACTORS, type FactorName, nameBy } from '../../planning/factors.ts';
import { optionsName } from '../../planning/option-labels.ts';
import type { CellPair } from '../../planning/pairing.ts';
import { type Estimate, fromJobs, fromPairs, fromTwoSamples, geometricMean } from '../../stats/estimate.ts';
import type { Baseline, Side, StoredSide } from './side.ts';

export type InnerPair = CellPair<Side>;

export interface StoredPair {
  differsIn: 'job';
  cell: Side;
  /** The newest of `stored`. */
  reference: StoredSide;
  stored: StoredSide[];
}

export type Pair = InnerPair | StoredPair;

export const othersOf = (pair: Pair): Side[] => (pair.differsIn === 'job' ? pair.stored : [pair.reference]);

export function pairsWithBaseline(cells: Side[], { matches }: Baseline): StoredPair[] {
  return cells.flatMap((cell) => {
    const stored = matches[cell.id] ?? [];
    return stored[0] ? [{ differsIn: 'job' as const, cell, reference: stored[0], stored }] : [];
  });
}

export interface PairEstimate extends Estimate, Pick<Comparison, 'method' | 'samples'> {
  /** The cell's figure that the ratio is of: the geometric mean of the trials that were used. */
  figure: number;
}

/** The least share by which two trials can differ: one event, or one step of the histogram. */
function grainOf({ samples, capacity }: Side, metric: Metric, over: Over): number {
  if (capacity) return capacity.precision / 2;
  const grains = samples.map((sample) => {
    if (!isLatency(metric)) return 1 / sample.events;
    return Math.max(over === 'all' ? 0.001 : 0.01, 0.001 / (sample[over][metric] ?? Infinity));
  });
  return Math.min(...grains);
}

/** Undefined where a figure is unknown or zero. Leaving out only that trial would flatter its side. */
export function estimateOf(pair: Pair, metric: Metric, over: Over = 'all'): PairEstimate | undefined {
  const { cell, reference } = pair;
  const valuesOf = ({ samples }: Side): number[] => samples.map((sample) => sample[over][metric] ?? 0);
  const others = othersOf(pair);
  if ([cell, ...others].flatMap(valuesOf).some((value) => value <= 0)) return undefined;
  const grain = grainOf(cell, metric, over);
  const figure = geometricMean(valuesOf(cell));

  if (others.length > 1) {
    const estimate = fromJobs(valuesOf(cell), others.map(valuesOf), grain);
    return { ...estimate, figure, method: 'stored_jobs', samples: others.length };
  }
  if (pair.differsIn === 'job') {
    const estimate = fromTwoSamples(valuesOf(cell), valuesOf(reference), grain);
    return { ...estimate, figure, method: 'unpaired_trials', samples: reference.samples.length };
  }
  const rounds = cell.samples.flatMap((sample) => {
    const theirs = reference.samples.find(({ repeat }) => repeat === sample.repeat)?.[over][metric];
    return theirs ? [{ ours: sample[over][metric] ?? 0, theirs }] : [];
  });
  if (rounds.length === 0) return undefined;
  return {
    ...fromPairs(
      rounds.map(({ ours, theirs }) => ours / theirs),
      grain,
    ),
    figure: geometricMean(rounds.map(({ ours }) => ours)),
    method: 'paired_trials',
    samples: rounds.length,
  };
}

// What sentences call a cell. They say only as much as tells it from the job's other cells.

export interface PairNames {
  /** Such as "oltp_read_only, 16 connections: ", or nothing. */
  setting: string;
  subject: string;
  reference: string;
}

export class Namer {
  private readonly telling: FactorName[];

  constructor(cells: CellHeading[]) {
    this.telling = differing(cells);
  }

  /** What a sentence opens with, leaving out the factors that it names itself. */
  setting(cell: CellHeading, named: FactorName[]): string {
    const text = nameBy(
      cell,
      this.telling.filter((name) => !named.includes(name)),
      'sentence',
    );
    return text && `${text}: `;
  }

  pair(pair: Pair): PairNames {
    const { cell, reference } = pair;
    const factor = pair.differsIn === 'job' ? 'target' : pair.factor;
    if (!FACTORS[factor].partsOf) {
      const against = pair.differsIn === 'job' ? baselineName(pair) : nameBy(reference, [factor]);
      return { setting: this.setting(cell, [factor]), subject: nameBy(cell, [factor]), reference: against };
    }
    const changed = Object.keys(cell.varied).filter(
      (name) => JSON.stringify(cell.varied[name]) !== JSON.stringify(reference.varied[name]),
    );
    const labelsOf = ({ optionLabels }: CellHeading, isChanged: boolean) =>
      Object.fromEntries(
        Object.entries(optionLabels).filter(([name]) => changed.includes(name) === isChanged),
      );
    const choice = (side: CellHeading): string => optionsName(labelsOf(side, true));
    return {
      setting: this.setting({ ...cell, optionLabels: labelsOf(cell, false) }, []),
      subject: choice(cell),
      reference: choice(reference),
    };
  }
}

function baselineName(pair: StoredPair): string {
  const jobs = pair.stored.length > 1 ? `the ${pair.stored.length} baseline jobs` : 'the baseline job';
  return pair.reference.target === pair.cell.target ? jobs : `${pair.reference.target} in ${jobs}`;
}
