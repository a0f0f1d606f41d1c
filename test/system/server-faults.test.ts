import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { useDatabase } from '../support/database.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { describeWith } from '../support/needs.ts';
import { useService } from '../support/service.ts';

const codesOf = (cell) => cell.warnings.map(({ code }) => code);

describeWith(['mariadb'], 'when the server misbehaves', () => {
  const database = useDatabase('mariadb', [
    '--innodb-flush-log-at-trx-commit=2',
    '--innodb-lock-wait-timeout=1',
  ]);
  const api = useService();
  const runningFor = async (user: string) =>
    (await database.sql('SELECT 1 FROM information_schema.processlist WHERE user = ?', [user])).length;
  const small = (use: string, more = {}) => [{ use, with: { tableSize: 100, ...more } }];

  async function begin(spec: object, reroute = (url: string) => url) {
    const { name, url } = await database.account();
    const { id } = await api.submit({ targets: [await api.target(reroute(url))], ...spec });
    await api.until(id, ({ progress }) => progress.phase === 'measuring');
    return { id, name };
  }

  async function proxied() {
    const proxy = await startFaultProxy(database.port);
    onTestFinished(proxy.close);
    return proxy;
  }

  it('reconnects and prepares again after a restart, and shows the gap', async () => {
    // It ends by its events, so it outlasts the restart however slow that is.
    const { id } = await begin({
      workloads: small('oltp_point_select'),
      rate: 100,
      events: 600,
      duration: 200,
      reportInterval: '500ms',
    });
    await api.until(id, ({ progress }) => progress.tps);
    await database.kill();
    await sleep(1500);
    await database.start();
    const [cell] = (await api.finished(id)).cells;

    expect(cell.reconnects).toBeGreaterThanOrEqual(1);
    expect(cell.events + cell.errors.total).toBe(600);
    expect(Object.keys(cell.errors.byCode).filter((code) => code !== 'connection_lost')).toEqual([]);
    expect(cell.trials[0].longestOutageMs).toBeGreaterThan(1400);
    expect(cell.latencyMs.max).toBeGreaterThan(1400);
    expect(codesOf(cell)).toContain('connection_lost');
    expect((await api.series(id)).map(({ events }) => (events ? '+' : '0')).join('')).toMatch(/\+00+\+/);
  });

  it('backs off from a server that turns read-only, and gives the whole length of that', async () => {
    const thresholds = ['errorRate < 99%'];
    const { id } = await begin({ workloads: small('oltp_update_index'), duration: 7, thresholds });
    await database.sql('SET GLOBAL read_only = 1');
    await sleep(2500);
    await database.sql('SET GLOBAL read_only = 0');
    const {
      cells: [cell],
      checks,
    } = await api.finished(id);
    expect(checks).toMatchObject([{ outcome: 'inconclusive', reason: expect.stringContaining('were down') }]);
    expect(cell.errors.byCode).toEqual({ 1290: cell.errors.total });
    // Each of the two connections soon waits 25 ms or more between its tries.
    expect(cell.errors.total).toBeLessThan(2 * (5 + cell.trials[0].longestOutageMs / 25));
    expect(cell.trials[0].longestOutageMs).toBeGreaterThan(2000);
    expect(cell.events).toBeGreaterThan(0);
  });

  it('rolls back and retries lock timeouts, and ends on time while the lock is still held', async () => {
    const { id, name } = await begin({
      workloads: [{ use: 'contention', with: { operation: 'order', transaction: true, rows: 5 } }],
      duration: 6,
    });
    const holder = await database.connect(name);
    await holder.query('SET innodb_lock_wait_timeout = 60');
    await holder.query('BEGIN');
    await holder.query('SELECT * FROM contention_stock FOR UPDATE');
    const [cell] = (await api.finished(id)).cells;
    await holder.end();

    expect(cell).toMatchObject({
      unfinished: 2,
      errors: { total: 0 },
      retriesByCode: { 1205: cell.retries },
    });
    expect(cell.retries).toBeGreaterThanOrEqual(2);
    expect(cell.oldestUnfinishedMs).toBeGreaterThan(1000);
    expect(await database.sql(`SELECT COUNT(*) n FROM ${name}.contention_orders1`)).toEqual([
      { n: cell.events },
    ]);
  });

  it.each(['direct', 'mysql2'])(
    'leaves no half of a failed CALL, and no table locked (%s)',
    async (driver) => {
      const { name, url } = await database.account();
      await database.sql(`CREATE TABLE ${name}.moves (amount INT)`);
      await database.sql(`CREATE TABLE ${name}.other (id INT)`);
      await database.sql(`CREATE PROCEDURE ${name}.transfer(n INT) BEGIN
      START TRANSACTION;
      INSERT INTO moves VALUES (-1);
      IF n % 2 THEN SIGNAL SQLSTATE '45000'; END IF;
      INSERT INTO moves VALUES (1);
      COMMIT;
    END`);
      const operations = {
        transfer: { vars: { n: { sequence: 1 } }, steps: 'CALL transfer(:n)' },
        // Its lock would shut the transfers out of their table, with error 1100.
        locking: { steps: ['LOCK TABLES other READ', 'SELECT (SELECT 1 UNION SELECT 2)', 'UNLOCK TABLES'] },
      };
      const workloads = [{ use: 'sql', with: { operations } }];
      const job = {
        targets: [await api.target(url)],
        workloads,
        driver,
        connections: 1,
        events: 40,
        duration: 60,
        seed: 1,
      };
      const [cell] = (await api.measure(job)).cells;

      expect(Object.keys(cell.errors.byCode)).toEqual(['1242', '1644']);
      expect(await database.sql(`SELECT COUNT(*) n, SUM(amount) total FROM ${name}.moves`)).toEqual([
        { n: 2 * cell.events, total: '0' },
      ]);
      expect(cell.queries.total).toBe(cell.events + cell.errors.byCode[1242]);
    },
  );

  it('kills statements that would outlive the trial, and those of a cancelled job', async () => {
    // The server notices no closed connection while it computes this.
    const operations = {
      quick: { weight: 20, steps: 'SELECT 1' },
      endless: { steps: "SELECT BENCHMARK(1e12, SLEEP(0) + MD5('a'))" },
    };
    for (const duration of [1, '1h']) {
      const { id, name } = await begin({
        workloads: [{ use: 'sql', with: { operations } }],
        connections: 1,
        duration,
        seed: 1,
      });
      if (duration === '1h') {
        await expect
          .poll(async () =>
            (await database.sql('SHOW PROCESSLIST')).some(({ Info }) => /^SELECT BENCH/.test(Info)),
          )
          .toBe(true);
        await api.ok('POST', `/jobs/${id}/cancel`);
      }
      const { cells } = await api.finished(id);
      expect(cells.map(({ unfinished }) => unfinished)).toEqual(duration === 1 ? [1] : []);
      await expect.poll(() => runningFor(name)).toBe(0);
    }
  });

  it('ends, and reports what is stuck, when the network goes silent', async () => {
    const proxy = await proxied();
    const { id } = await begin({ workloads: small('oltp_read_write'), duration: 5 }, proxy.reroute);
    await api.until(id, ({ progress }) => progress.tps);
    proxy.faults.isSilent = true;
    const [cell] = (await api.finished(id)).cells;
    expect(cell).toMatchObject({ seconds: 5, unfinished: 2 });
  });

  it.each(['direct', 'mysql2'])(
    'counts every event once, wherever a connection is cut (%s)',
    async (driver) => {
      const proxy = await proxied();
      // After its first request, connection n is cut n bytes into the exchange: the request first, then the reply.
      let [requests, cuts] = [0, 0];
      proxy.faults.meddle = (bytes, isReply, link) => {
        const isRequest = !isReply && bytes.includes('marker');
        if (isRequest && bytes[4] === 0x03) {
          requests++;
          link.left = link.hasSucceeded ? cuts++ : undefined;
          link.hasSucceeded = true;
        }
        if (link.left === undefined) return { bytes };
        link.left -= bytes.length;
        return link.left < 0 ? { bytes: bytes.subarray(0, bytes.length + link.left), cut: true } : { bytes };
      };
      const targets = [await api.target(proxy.reroute((await database.account()).url))];
      const workloads = [{ use: 'sql', with: { query: "SELECT 'marker' m", dbPsMode: 'disable' } }];
      const [cell] = (
        await api.measure({ targets, workloads, driver, connections: 4, events: 200, duration: 200 })
      ).cells;

      expect(requests).toBe(200);
      expect(cell.events + cell.errors.total).toBe(200);
      // The request takes 22 bytes and its reply about 65, so the last cuts come too late.
      expect(cell.errors.byCode).toEqual({ connection_lost: cell.errors.total });
      expect(cell.errors.total).toSatisfy((errors) => errors > 70 && errors < cuts);
    },
  );

  it.each([
    ['asks for a local file', Buffer.from('\x0c\x00\x00\x01\xfb/etc/passwd', 'latin1')],
    ['sends nonsense', Buffer.from([2, 0, 0, 1, 0, 0xfe, 1, 0, 0, 9, 7])],
  ])('sends nothing more to a server that %s', async (_, reply) => {
    const proxy = await proxied();
    let sentAfter = '';
    proxy.faults.meddle = (bytes, isReply, link) => {
      if (!isReply && link.isAsked) sentAfter += bytes.toString('latin1');
      link.isAsked ||= !isReply && bytes[4] === 0x03 && bytes.includes('marker');
      return { bytes: isReply && link.isAsked ? reply : bytes };
    };
    const targets = [await api.target(proxy.reroute((await database.account()).url))];
    const workloads = [{ use: 'sql', with: { query: "SELECT 'marker'", dbPsMode: 'disable' } }];
    const job = await api.run({ targets, workloads, connections: 1, events: 3, duration: 200 });
    expect(job.cells[0]).toMatchObject({ events: 0, errors: { byCode: { protocol_error: 3 } } });
    expect(sentAfter).toBe('');

    proxy.faults.meddle = (bytes, isReply) => (isReply ? { bytes: reply, cut: true } : { bytes });
    expect((await api.run({ targets, workloads })).error).toMatchObject({
      code: 'unreachable',
      message: expect.stringContaining('a MySQL server'),
    });
  });

  it('accounts for every arrival of a rate far beyond the target', async () => {
    const targets = [await api.target((await database.account()).url)];
    const [cell] = (
      await api.measure({
        targets,
        workloads: [{ use: 'sql', with: { query: 'DO SLEEP(0.01)' } }],
        rate: 20_000_000,
        duration: 2,
      })
    ).cells;
    expect(cell.events + cell.unfinished + cell.unsent).toBe(40_000_000);
    expect(cell.tps).toBeLessThanOrEqual(200);
    expect(cell.latencyMs.p50).toBeCloseTo(1000, -1.5);
    expect(codesOf(cell)).toContain('rate_not_met');
  });

  async function withGlobals(settings: Record<string, unknown>) {
    for (const [name, value] of Object.entries(settings)) {
      const [{ before }] = await database.sql(`SELECT @@global.${name} AS \`before\` LIMIT 1`);
      await database.sql(`SET GLOBAL ${name} = ?`, [value]);
      onTestFinished(() =>
        database.sql(`SET GLOBAL ${name} = ${name === 'sql_select_limit' ? 'DEFAULT' : '?'}`, [before]),
      );
    }
  }

  it('keeps idle connections open under a short wait_timeout, and opens again those that are closed', async () => {
    const targets = [await api.target((await database.account()).url)];
    await withGlobals({ wait_timeout: 1 });
    // The second sets it back, and so stands for a proxy with a limit of its own.
    const workloads = [[], ['SET wait_timeout = 1']].map((session) => ({
      use: 'sql',
      with: { query: 'SELECT 1', thinkTime: '2s', ...(session.length && { session }) },
    }));
    const { cells } = await api.measure({
      targets,
      workloads,
      connections: 1,
      events: 2,
      duration: 60,
      repeats: 1,
    });
    expect(cells[0]).toMatchObject({ events: 2, reconnects: 0 });
    expect(cells[1].reconnects).toBeGreaterThan(0);
    expect(cells[1].seconds).toBeGreaterThan(1.99);
  });

  it('runs the same workload under unusual settings', async () => {
    const { name, url } = await database.account();
    await withGlobals({
      sql_mode:
        'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO,PIPES_AS_CONCAT,ONLY_FULL_GROUP_BY,STRICT_ALL_TABLES',
      completion_type: 'RELEASE',
      sql_safe_updates: 1,
      max_allowed_packet: 65_536,
      auto_increment_increment: 7,
      init_connect: 'SET NAMES gbk',
      sql_select_limit: 1,
      autocommit: 0,
    });
    const workloads = ['oltp_read_write', 'oltp_insert'].map((use) => ({ use, with: { tableSize: 2000 } }));
    const { cells } = await api.measure({
      targets: [await api.target(url)],
      workloads,
      connections: 1,
      events: 20,
      duration: 60,
    });
    expect(cells).toMatchObject([
      { events: 20, reconnects: 0, emptyReads: 0, queries: { read: 280, write: 80, other: 40 } },
      { events: 20, queries: { write: 20 } },
    ]);
    expect(await database.sql(`SELECT COUNT(*) n FROM ${name}.sbtest1`)).toEqual([{ n: 2020 }]);
  });

  it.each([
    [{ sql_mode: 'ORACLE' }, /sql_mode has ORACLE/],
    [
      { max_prepared_stmt_count: 20 },
      /allows 20 prepared statements.* 2 connections x 11 = 22\. .*max_prepared_stmt_count/,
    ],
    [{ read_only: 1 }, /read-only/],
  ])('names the setting that stops it: %j', async (settings, message) => {
    const targets = [await api.target((await database.account()).url)];
    await withGlobals(settings);
    expect(await api.run({ targets, workloads: small('oltp_read_write') })).toMatchObject({
      cells: [],
      error: { message: expect.stringMatching(message) },
    });
  });
});
