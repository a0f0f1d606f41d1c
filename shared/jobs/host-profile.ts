import { invalid } from '../errors.ts';
import { formatCount } from '../text/format.ts';
import type { JobSpec } from './job-spec.ts';
import { lanesOf } from './legs.ts';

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

export function workersFor(
  spec: JobSpec,
  host: HostProfile,
  connections: number,
  rate: number | null,
): number {
  const { auto } = host;
  const wanted = Math.max(connections / auto.connectionsPerWorker, (rate ?? 0) / auto.ratePerWorker);
  const fewest = Math.ceil(connections / host.maxConnectionsPerWorker);
  // One invocation conducts.
  const room = Math.floor(((host.maxConcurrency ?? Infinity) - 1) / lanesOf({ spec, host }));
  const sized = Math.max(fewest, Math.min(Math.ceil(wanted), auto.maxWorkers, room));
  // A worker with no connection, or no event, would have nothing to do.
  const workers = Math.min(
    spec.workers === 'auto' ? sized : spec.workers,
    connections,
    spec.events ?? Infinity,
  );
  if (workers < fewest) {
    throw invalid(
      `A worker holds at most ${formatCount(host.maxConnectionsPerWorker)} connections, so ${formatCount(connections)} need ${fewest} workers. Raise workers, or set it to auto.`,
      'fleet_too_small',
    );
  }
  if (workers > host.maxWorkers) {
    throw invalid(
      `This job needs ${workers} workers, and this host runs at most ${host.maxWorkers}. Lower workers or connections.`,
      'fleet_too_large',
    );
  }
  if (workers > room) {
    throw invalid(
      `This job needs ${1 + workers * lanesOf({ spec, host })} Lambda invocations at once, and the account allows ${host.maxConcurrency}. Lower workers or connections, or ask AWS for a higher concurrency quota.`,
      'fleet_too_large',
    );
  }
  return workers;
}

/** Worker `index`'s part of `total` things, as a half-open range. Parts differ by at most one. */
export function shareOf(total: number, parts: number, index: number): { from: number; to: number } {
  return { from: Math.floor((total * index) / parts), to: Math.floor((total * (index + 1)) / parts) };
}
