const HOUR_MS = 3_600_000;

/** The most that any installation takes. */
export const LIMITS = {
  bodyBytes: 1_048_576,
  cells: 250,
  trials: 1000,
  repeats: 100,
  thresholds: 20,
  /** Thresholds x the cells and operations that they apply to. */
  checks: 5000,
  /** Rates that one capacity search tries. */
  capacitySteps: 12,
  targets: 32,
  workers: 1000,
  connections: 50_000,
  rate: 100_000_000,
  durationMs: 24 * HOUR_MS,
  /** Report intervals in one trial. */
  intervals: 10_000,
  /** Workers x intervals in one trial: the histograms that the aggregator adds. */
  workerIntervals: 400_000,
  /** Workers x the segments of a long trial: the totals that the aggregator holds. */
  workerSegments: 50_000,
  queuedJobs: 200,
} as const;

// What a dry run assumes, since it asks no target.

/** Roughly what one worker loads into a small server. */
export const ROWS_A_SECOND = 30_000;

/** How long an event takes, where neither a rate nor a think time sets the pace. */
export const EVENT_MS = 10;

/** Values of `connections` from which a knee is looked for. */
export const FEWEST_RUNGS = 3;
