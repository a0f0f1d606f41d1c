// What a job adds to the service's own bill: worker time and state transitions. The store's share is small.
import type { HostProfile } from './host-profile.ts';

export interface Usage {
  workerMs: number;
  invocations: number;
}

/** The coordinator, a choice, the fan-out and the aggregator. */
const TRANSITIONS_A_STEP = 4;
/** Starting the child, the worker, a choice and its end. */
const TRANSITIONS_AN_INVOCATION = 4;

export function costUsd({ pricing }: HostProfile, steps: number, usage: Usage): number {
  if (!pricing) return 0;
  const transitions = steps * TRANSITIONS_A_STEP + usage.invocations * TRANSITIONS_AN_INVOCATION;
  const usd = (usage.workerMs / 1000) * pricing.workerSecondUsd + transitions * pricing.transitionUsd;
  return Number(usd.toPrecision(3));
}
