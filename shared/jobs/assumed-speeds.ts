// What a dry run assumes, since it asks no target.

/** Roughly what one worker loads into a small server. */
export const ROWS_A_SECOND = 30_000;

/** How long an event takes, where neither a rate nor a think time sets the pace. */
export const EVENT_MS = 10;
