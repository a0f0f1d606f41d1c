import { DbswarmError } from '../shared/base/errors.ts';

const BURST_SECONDS = 2;
const MAX_CALLERS = 10_000;

/** A token bucket for each caller, in this process. The function that it gives throws when one is empty. */
export function rateLimiter(perSecond: number): (caller: string) => void {
  const buckets = new Map<string, { tokens: number; atMs: number }>();
  return (caller) => {
    const atMs = performance.now();
    const before = buckets.get(caller) ?? { tokens: Infinity, atMs };
    const tokens = Math.min(
      before.tokens + ((atMs - before.atMs) * perSecond) / 1000,
      BURST_SECONDS * perSecond,
    );
    if (tokens < 1)
      throw new DbswarmError(
        'busy',
        'throttled',
        `This key may make ${perSecond} requests a second. Try again shortly.`,
      );
    if (buckets.size >= MAX_CALLERS) buckets.clear();
    buckets.set(caller, { tokens: tokens - 1, atMs });
  };
}
