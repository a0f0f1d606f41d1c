// A trial that is longer than a worker lives is cut into legs. Two lanes of workers take them in turn, so
// that the next worker has connected by the time it takes over.
import { toMs } from '../input/quantities.ts';
import type { HostProfile } from './host-profile.ts';
import type { JobSpec } from './job-spec.ts';

/** In milliseconds from the start of the measured window, so the warm-up is negative. */
export interface Leg {
  fromMs: number;
  /** When it stops starting events. */
  untilMs: number;
  /** Events that are still running then are unfinished. Past `untilMs` where another leg follows. */
  cutOffMs: number;
}

/** How long one invocation works. The rest of its life is for connecting before, and finishing after. */
export function stintMs({ workerLifetimeMs }: HostProfile): number {
  if (!workerLifetimeMs) return Infinity;
  return Math.floor(Math.max(workerLifetimeMs - 300_000, workerLifetimeMs / 2) / 1000) * 1000;
}

export const connectAheadMs = (host: HostProfile): number => Math.min(60_000, stintMs(host) / 2);

export function legsOf({ spec, host }: { spec: JobSpec; host: HostProfile }): Leg[] {
  const [startMs, endMs, lengthMs] = [0 - toMs(spec.warmup), toMs(spec.duration), stintMs(host)];
  // Hand-overs fall on whole seconds, where the schedule of a rate begins afresh.
  const firstSecondMs = Math.floor(startMs / 1000) * 1000;
  const legs: Leg[] = [];
  for (let fromMs = startMs; fromMs < endMs; ) {
    const untilMs = Math.min(firstSecondMs + (legs.length + 1) * lengthMs, endMs);
    legs.push({ fromMs, untilMs, cutOffMs: Math.min(untilMs + Math.min(60_000, lengthMs / 4), endMs) });
    fromMs = untilMs;
  }
  return legs;
}

/** At a hand-over both lanes are connected, so a trial then needs this many times its workers and connections. */
export const lanesOf = (job: { spec: JobSpec; host: HostProfile }): number => Math.min(legsOf(job).length, 2);
