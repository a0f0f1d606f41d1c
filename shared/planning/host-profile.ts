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

/** What the planner needs to know of the host. A job keeps the profile that it was submitted under. */
export interface HostProfile {
  maxWorkers: number;
  maxConnectionsPerWorker: number;
  /** Worker invocations that may run at once. Absent: no limit. */
  maxConcurrency?: number;
  /** How long one invocation may last. Absent: no limit. */
  workerLifetimeMs?: number;
  /** Absent where running a job costs nothing. */
  pricing?: { workerSecondUsd: number; transitionUsd: number };
  /** How `workers: auto` sizes a fleet. */
  auto: { connectionsPerWorker: number; ratePerWorker: number; maxWorkers: number; loaders: number };
}
