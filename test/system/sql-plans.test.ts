import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/cli.ts';
import { useDatabase } from '../support/database.ts';
import { EXPRESSIONS } from '../support/expressions.ts';
import { describeWith } from '../support/needs.ts';
import { useService } from '../support/service.ts';

const TICKETS = parse(readFileSync(join(ROOT, 'examples/custom/tickets.yaml'), 'utf8'));
const sql = (options: object) => ({ use: 'sql', with: options });

for (const server of ['mariadb', 'mysql-8.4'] as const) {
  describeWith([server], `loops, procedures and triggers on ${server}`, () => {
    const database = useDatabase(server);
    const api = useService();

    it('works out each expression as the tests of expressions expect', async () => {
      for (const [expression, result] of EXPRESSIONS) {
        const [{ text }] = await database.sql(`SELECT CAST((${expression}) AS CHAR) AS text`);
        const expected = result === 'NULL' ? null : result.replace(/^'|'$/g, '').replaceAll("''", "'");
        expect(text, expression).toBe(expected);
      }
    });

    it('runs the example twice from an equal start, keeps to its own procedures, and cleans them up', async () => {
      const { name, url } = await database.account();
      const job = { ...TICKETS, targets: [await api.target(url)], events: 300, duration: 60, connections: 4 };
      await database.sql(`CREATE PROCEDURE ${name}.FREE_SEATS() DO 1`);
      expect((await api.run(job)).error.message).toMatch(/procedure FREE_SEATS that dbswarm did not create/);
      await database.sql(`DROP PROCEDURE ${name}.free_seats`);
      await database.sql(`CREATE PROCEDURE ${name}.theirs() DO 1`);

      const [cell] = (await api.measure({ ...job, repeats: 2 })).cells;
      expect(cell).toMatchObject({
        events: 600,
        errors: { total: 0 },
        invariants: [{ holds: true }, { holds: true }],
      });
      expect(cell.shares).toMatchObject([{ name: 'bookings turned away', observed: 0, isWithin: true }]);
      const [found] = await database.sql(
        `SELECT SUM(sold) AS sold, (SELECT COUNT(booking) FROM ${name}.seat) AS booked, (SELECT COUNT(*) FROM ${name}.booking) AS bookings FROM ${name}.gig`,
      );
      // A booking writes itself and each of its seats.
      expect([Number(found.sold), found.booked + found.bookings]).toEqual([
        found.booked,
        cell.trials[1].queries.write,
      ]);

      await api.ok('POST', `/targets/${job.targets[0]}/clean`, {});
      expect(
        await database.sql(
          `SELECT routine_name AS name FROM information_schema.routines WHERE routine_schema = '${name}'`,
        ),
      ).toEqual([{ name: 'theirs' }]);
    });

    it('sets isolation levels, uses temporary tables, fails a bad expression, and goes over rows alike with either driver', async () => {
      const { name, url } = await database.account();
      await database.sql(`CREATE TABLE ${name}.seen (id INT AUTO_INCREMENT PRIMARY KEY, what VARCHAR(40))`);
      const steps = [
        'CREATE TEMPORARY TABLE scratch (n INT, skipped TEXT, price DECIMAL(4,2))',
        {
          repeat: 3,
          as: 'n',
          sql: "INSERT INTO scratch VALUES (:n, IF(:n = 2, NULL, 'x'), NULLIF(:n, 3) / 4)",
        },
        { sql: 'SELECT * FROM scratch ORDER BY n', capture: { price: 'price' }, rows: 'found' },
        'DROP TEMPORARY TABLE scratch; -- done',
        {
          sql: 'SELECT NULL AS a, 1e0 AS b, NOW() AS c, 7 AS d UNION ALL SELECT 1, 2, NOW(), 8',
          capture: { d: 'd' },
          rows: 'more',
        },
        {
          forEach: 'found',
          steps: [
            { set: { what: 'coalesce(:price * 3, sum(more.d))' } },
            'INSERT INTO seen (what) VALUES (:what)',
          ],
        },
      ];
      const bad = ["INSERT INTO seen (what) VALUES ('undone')", { set: { x: "'a' + 1" } }];
      const workloads = [
        sql({
          isolation: 'READ COMMITTED',
          operations: { a: { transaction: true, isolation: 'serializable', steps } },
        }),
        { ...sql({ operations: { a: { transaction: true, steps: bad } } }), label: 'bad' },
        ...(server === 'mariadb'
          ? [{ ...sql({ query: 'BEGIN NOT ATOMIC DECLARE x INT; SELECT x; END' }), label: 'block' }]
          : []),
      ];
      const job = {
        targets: [await api.target(url, { allowDataChanges: true })],
        events: 1,
        duration: 60,
        connections: 1,
        repeats: 1,
      };
      const log = await database.logged(async () => {
        const { cells } = await api.run({ ...job, workloads });
        expect(cells.map(({ errors }) => errors.total)).toEqual([0, 1, 0].slice(0, workloads.length));
        expect(JSON.stringify(cells[1].errors)).toContain('expression_failed');
      });
      await api.measure({ ...job, workloads: workloads[0], driver: 'mysql2' });
      const seen = await database.sql(`SELECT what FROM ${name}.seen ORDER BY id`);
      expect(seen.map(({ what }) => what)).toEqual(['0.75', '1.50', '15', '0.75', '1.50', '15']);
      const { thread } = log.find(
        ({ command, text }) =>
          command !== 'Prepare' && text === 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE',
      );
      const own = log
        .filter((entry) => entry.thread === thread && entry.command !== 'Prepare')
        .map(({ text }) => text);
      expect(own.filter((text) => /ISOLATION|BEGIN/.test(text))).toEqual([
        'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
        'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE',
        'BEGIN',
      ]);
    });
  });
}
