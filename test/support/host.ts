import type { HostProfile } from '../../shared/jobs/host-profile.ts';

/** For jobs that are planned and never run. */
export const LOCAL_HOST: HostProfile = {
  kind: 'embedded',
  maxWorkers: 64,
  maxConnectionsPerWorker: 5000,
  auto: { connectionsPerWorker: 64, ratePerWorker: 20_000, maxWorkers: 4, loaders: 2 },
};
