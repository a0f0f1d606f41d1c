// How often the workers of a step talk to the store. Larger fleets talk less, to stay within one
// partition's 1,000 writes and 3,000 reads a second. On one machine, each call takes CPU from the measurement.

/** The longest that a cancel goes unnoticed. */
export const SIGNAL_POLL_MS = 1000;
export const HEARTBEAT_MS = 5000;
/** A worker that has been silent this long is taken for dead. */
export const SILENCE_MS = 30_000;
/** From the start of a trial's step until every worker must have checked in. */
export const CHECK_IN_MS = 120_000;

/** For tests on a crowded machine: a trial starts this much later, and a worker may be this much later still. */
const startSlackMs = (): number => Number(process.env.DBSWARM_TEST_START_SLACK_MS) || 0;

/** A start later than this into the measured window would leave part of it short of load. */
export const lateStartMs = (isRelief: boolean): number => (isRelief ? 500 : 100) + startSlackMs();

export const barrierPollMs = (workers: number): number => Math.min(50 + 4 * workers, 500);

/** From the last check-in to the start. Every worker must hear of it in time, so a second try allows more. */
export const startLeadMs = (workers: number, isSecondTry: boolean): number =>
  (200 + 3 * barrierPollMs(workers)) * (isSecondTry ? 3 : 1) + startSlackMs();

/** A slice writes its closed intervals this often. Long trials write less often, to bound the item count. */
export const chunkEveryMs = (workers: number, durationMs: number): number =>
  Math.min(Math.max(250, workers * 50, durationMs / 10_000), 10_000);
