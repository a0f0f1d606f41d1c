// A cell, cut down to what a comparison reads. A job keeps its baseline in this form.
import { leastRoundTripMs } from '../evidence/round-trip.ts';
import type { CellHeading, CellResult, TrialResult } from '../results/result.ts';
import type { Metric } from './metrics.ts';

export type Over = 'all' | 'worstInterval';

export interface Sample extends Record<Over, Partial<Record<Metric, number | null>>> {
  repeat: number;
  events: number;
}

export interface Side
  extends CellHeading,
    Pick<CellResult, 'events' | 'seconds' | 'server' | 'transactionsPerDollar' | 'tps'> {
  samples: Sample[];
  roundTripMs: number | null;
  /** Why its figures cannot vouch for a pass. */
  doubt: string | null;
}

/** A cell of another job. */
export interface StoredSide extends Side {
  job: string;
}

/** By cell, the stored cells that it is held against, newest first. */
export type Baseline = Record<string, StoredSide[]>;

const DOUBTS: Record<string, string> = {
  stalled: 'a stall ran to the end of a trial',
  generator_bound: 'the load generator was saturated',
  trial_rerun: 'a trial was voided',
};

/** Each connection fails one event and then sends none, so neither errorRate nor latency shows an outage's length. */
const LONG_OUTAGE_MS = 500;

export function doubtOf({ trials, warnings }: CellResult): string | null {
  if (trials.some(({ events }) => events === 0)) return 'no event succeeded in a trial';
  if (trials.some(({ longestOutageMs }) => (longestOutageMs ?? 0) >= LONG_OUTAGE_MS))
    return 'connections were down for half a second or more';
  return warnings.map(({ code }) => DOUBTS[code]).find(Boolean) ?? null;
}

function sampleOf({ repeat, events, tps, qps, latencyMs, worstInterval }: TrialResult): Sample {
  return { repeat, events, all: { tps, qps, ...latencyMs }, worstInterval: worstInterval ?? {} };
}

export function sideOf(cell: CellResult): Side {
  const { id, target, workload, use, options, varied, connections, rate } = cell;
  const { events, seconds, tps, transactionsPerDollar, server } = cell;
  return {
    ...{ id, target, workload, use, options, varied, connections, rate },
    ...{ events, seconds, tps, transactionsPerDollar, server },
    samples: cell.trials.map(sampleOf),
    roundTripMs: leastRoundTripMs(cell),
    doubt: doubtOf(cell),
  };
}
