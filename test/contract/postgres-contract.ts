// The part of the contract that `npm test` runs on PostgreSQL. `npm run test:long` runs it whole.

import { expect, it } from 'vitest';
import { type Postgres, statementsIn } from '../support/postgres.ts';
import type { ContractHost } from './contract-host.ts';

export function postgresContract(host: ContractHost, server: Postgres) {
  it('loads PostgreSQL from two workers, and counts what its log has', async () => {
    const { name, url } = await server.account();
    await host.api.ok('PUT', '/targets/postgres', { url });
    const workloads = { use: 'oltp_point_select', with: { tableSize: 30_000 } };
    const job = { targets: ['postgres'], workloads, workers: 2, connections: 4, events: 100, duration: 60 };
    const log = await server.logged(name, async () => {
      const [cell] = (await host.api.measure(job)).cells;
      expect(cell).toMatchObject({ events: 100, emptyReads: 0, generator: { workers: 2, slowPaths: [] } });
    });
    expect(statementsIn(log).filter(({ text }) => text.startsWith('SELECT c FROM'))).toHaveLength(100);
  });
}
