// Which cells are compared, and what their trials say of the ratio between them.

import type { Comparison } from '../results/comparison.ts';
import type { CellHeading } from '../results/result.ts';
import { type Estimate, fromJobs, fromPairs, fromTwoSamples, geometricMean } from '../stats/estimate.ts';
import { isLatency, type Metric } from './metrics.ts';
import type { Baseline, Over, Side, StoredSide } from './side.ts';

export interface InnerPair<Cell = Side> {
  differsIn: 'target' | 'option';
  cell: Cell;
  reference: Cell;
}

export interface StoredPair {
  differsIn: 'job';
  cell: Side;
  /** The newest of `stored`. */
  reference: StoredSide;
  stored: StoredSide[];
}

export type Pair = InnerPair | StoredPair;

export const othersOf = (pair: Pair): Side[] => (pair.differsIn === 'job' ? pair.stored : [pair.reference]);

/** Equal for cells that differ at most in `free`: their target, their connections, or one option. */
export function keyWithout(cell: CellHeading, free: 'target' | 'connections' | { option: string }): string {
  const options = Object.entries(cell.options)
    .filter(([name]) => typeof free === 'string' || name !== free.option)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const target = free === 'target' ? null : cell.target;
  const connections = free === 'connections' ? null : cell.connections;
  return JSON.stringify([free, target, cell.use, cell.workload, options, connections, cell.rate]);
}

/** Takes cells in report order, where the first target, and an option's first value, come first. */
export function pairsWithin<Cell extends CellHeading>(cells: Cell[]): InnerPair<Cell>[] {
  const firsts = new Map<string, Cell>();
  return cells.flatMap((cell) =>
    ['target' as const, ...Object.keys(cell.varied).map((option) => ({ option }))].flatMap((free) => {
      const key = keyWithout(cell, free);
      const reference = firsts.get(key);
      if (!reference) firsts.set(key, cell);
      return reference
        ? [{ differsIn: free === 'target' ? free : ('option' as const), cell, reference }]
        : [];
    }),
  );
}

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
