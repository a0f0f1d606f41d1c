import { expect, it } from 'vitest';
import { WORKLOADS } from '../../shared/workloads/catalog.ts';
import { useDatabase } from '../support/database.ts';
import { describeWith } from '../support/needs.ts';
import { useService } from '../support/service.ts';

const SPECIAL = {
  sql: {
    with: {
      query: 'SELECT :day, :id',
      vars: { day: { date: ['2024-01-01', '2024-12-31'] }, id: { uuid: 7 } },
    },
  },
  orders: { with: { orders: 1000 }, vary: { keyType: ['int', 'decimal'] } },
  contention: { with: { operation: 'order', transaction: true, rows: 10 } },
  oltp_nontrx: { with: { mode: 'insert' } },
  bulk_insert: {},
};

const workloads = WORKLOADS.filter(({ name }) => name !== 'http').map(({ name, options }) => ({
  use: name,
  ...(SPECIAL[name] ?? (options.shape.tableSize && { with: { tableSize: 300 } })),
}));

for (const server of ['mariadb', 'mysql-5.7', 'mysql-8.0', 'mysql-8.4', 'mysql-9'] as const) {
  describeWith([server], server, () => {
    const database = useDatabase(server);
    const api = useService();

    it('runs every SQL workload without an error', async () => {
      const targets = [await api.target((await database.account()).url)];
      const { cells } = await api.measure({
        targets,
        workloads,
        connections: 1,
        events: 100,
        duration: 120,
        repeats: 1,
        seed: 1,
      });
      expect(cells).toHaveLength(workloads.length + 1);
      for (const cell of cells)
        expect(cell, cell.workload).toMatchObject({ events: 100, errors: { total: 0 }, reconnects: 0 });
      for (const { operations } of cells.filter(({ use }) => use === 'orders')) {
        expect(operations.find(({ name }) => name === 'get_by_id')).toMatchObject({ emptyReads: 0 });
        expect(operations.find(({ name }) => name === 'create').events).toBeGreaterThan(0);
      }
      expect(cells[0].server.version).toMatch(
        server === 'mariadb' ? /MariaDB/ : new RegExp(`^${server.slice(6)}\\.`),
      );
    });
  });
}
