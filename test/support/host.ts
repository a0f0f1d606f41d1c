import type { HostProfile } from '../../shared/planning/fleet.ts';

export const HOST: HostProfile = {
  maxWorkers: 500,
  maxConnectionsPerWorker: 400,
  auto: { connectionsPerWorker: 64, ratePerWorker: 10_000, maxWorkers: 200, loaders: 4 },
};
