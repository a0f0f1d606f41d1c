import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { useDatabase } from '../../support/database.ts';
import { describeWith } from '../../support/needs.ts';
import { usePostgres } from '../../support/postgres.ts';
import { useService } from '../../support/service.ts';

const example = (name: string) => parse(readFileSync(`examples/postgresql/${name}.yaml`, 'utf8'));
const FEW = { connections: 1, events: 20, duration: 60, repeats: 1, cooldown: 0 };

describeWith(['postgres-15', 'postgres-18', 'mysql-8.4'], 'comparisons with PostgreSQL', () => {
  const [older, newer] = [
    usePostgres('postgres-15'),
    usePostgres('postgres-18', { settings: { fsync: 'on' } }),
  ];
  const mysql = useDatabase('mysql-8.4');
  const api = useService();
  const allowServerChanges = true;
  const text = async (id: string) => (await api.call('GET', `/jobs/${id}/report?format=text`)).text;

  it('runs one job on two engines, and names what they promise differently', async () => {
    await api.ok('PUT', '/targets/mysql', { url: (await mysql.account()).url, allowServerChanges });
    await api.ok('PUT', '/targets/postgres', { url: (await newer.account()).url, allowServerChanges });
    const spec = example('engines');
    await api.ok('POST', '/jobs?dryRun=true', spec);
    const [sysbench, orders] = spec.workloads;
    const workloads = [
      { ...sysbench, with: { tableSize: 5000 } },
      { ...orders, with: { orders: 1000 } },
    ];
    const job = await api.measure({
      ...spec,
      workloads,
      connections: 2,
      rate: 100,
      duration: 2,
      repeats: 1,
      cooldown: 0,
    });
    for (const { errors, events } of job.cells) expect([errors.total, events > 0]).toEqual([0, true]);
    expect(
      job.comparisons.filter(({ headline }) => headline).map(({ unfairness }) => unfairness ?? null),
    ).toEqual([null, null]);
    expect(job.warnings.find(({ code }) => code === 'engines_differ').message).toMatch(
      'isolation is READ COMMITTED against REPEATABLE READ; durability is flushed at each commit against not flushed (innodb_flush_log_at_trx_commit = 0).',
    );
    expect(job.settingDifferences.map(({ name }) => name)).toEqual(['version', 'isolation', 'durability']);

    const alike = {
      ...spec,
      ...FEW,
      workloads: workloads[0],
      settings: { transaction_isolation: 'REPEATABLE-READ' },
    };
    expect((await api.measure(alike)).settingDifferences.map(({ name }) => name)).toEqual([
      'version',
      'durability',
    ]);
    expect((await api.call('POST', '/jobs', { ...alike, diff: 'results' })).text).toMatch(
      /needs sides of one engine/,
    );
  });

  it('finds the statements that two versions answer differently, and no others', async () => {
    const queries = {
      same: 'SELECT g / 3.0, g::float8 / 7, now() < now() FROM generate_series(1, 50) g ORDER BY g',
      random: 'SELECT random(), clock_timestamp()',
      changed: "SELECT 'pg_stat_io' IN (SELECT viewname FROM pg_views) AS has_view",
      removed: 'SELECT checkpoints_timed FROM pg_stat_bgwriter',
    };
    const operations = Object.fromEntries(
      Object.entries(queries).map(([name, sql]) => [name, { steps: [sql] }]),
    );
    const targets = [
      await api.target((await older.account()).url),
      await api.target((await newer.account()).url),
    ];
    const job = await api.measure({
      ...FEW,
      targets,
      workloads: { use: 'sql', with: { operations } },
      diff: ['results'],
    });
    expect(job.differences.map(({ kind, operation }) => `${kind} ${operation}`)).toEqual([
      'error removed',
      'result changed',
    ]);
    expect(job.diffCoverage[0].unrepeatable).toEqual(['random']);
  });

  it('tries an index and session settings for an ordinary account, and puts the schema back', async () => {
    const { name, url } = await newer.account();
    await api.ok('PUT', '/targets/db', { url, allowServerChanges: true });
    const job = await api.measure({ ...example('tuning'), connections: 2, duration: 1, cooldown: 0 });
    expect(job.differences.map(({ kind, plans }) => [kind, plans])).toEqual([
      [
        'plan',
        {
          cell: [expect.stringMatching(/^events: \w+ scan on events_by_account$/)],
          reference: ['events: full scan'],
        },
      ],
    ]);
    const indexed = job.setups.find((setup) => setup.name === 'indexed');
    expect(indexed.settings.map(({ value, scope }) => `${value} ${scope}`)).toEqual([
      '1.1 session',
      '64MB session',
    ]);
    expect(indexed.addedBytes).toBeGreaterThan(500_000);
    expect(await text(job.id)).toMatch(
      /# postgresql.conf\s+random_page_cost = 1.1\s+work_mem = 64MB\s+CREATE INDEX/,
    );
    expect(await newer.sql("SELECT indexname FROM pg_indexes WHERE tablename = 'events'", name)).toEqual([
      { indexname: 'events_pkey' },
    ]);
  });

  it("changes a server's settings where it may, and leaves no entry behind", async () => {
    const { name, url } = await older.account();
    const job = {
      ...FEW,
      targets: [await api.target(url, { allowServerChanges: true })],
      workloads: { use: 'sql', with: { query: 'SELECT 1' } },
    };
    const refusalOf = async (settings: object) => (await api.run({ ...job, settings })).error.message;
    expect(await refusalOf({ max_wal_size: '4GB' })).toMatch(/Grant ALTER SYSTEM ON PARAMETER max_wal_size/);
    expect(await refusalOf({ shared_buffers: '1GB' })).toMatch(/cannot change shared_buffers while it runs/);
    expect(await refusalOf({ work_mem: 'lots' })).toMatch(/does not take work_mem = lots/);
    expect(await refusalOf({ archive_command: 'true' })).toMatch(/never changes/);
    await older.sql(
      `GRANT ALTER SYSTEM ON PARAMETER max_wal_size TO ${name}; GRANT EXECUTE ON FUNCTION pg_reload_conf TO ${name}`,
      name,
    );
    expect(await refusalOf({ max_wal_size: '4GB' })).toMatch(/Grant pg_read_all_settings/);
    await older.sql(`GRANT pg_read_all_settings TO ${name}`, name);

    const query =
      "SELECT WHERE current_setting('max_wal_size') || current_setting('transaction_isolation') = '4GBrepeatable read'";
    const setups = {
      today: {},
      roomy: { set: { max_wal_size: '4GB', transaction_isolation: 'REPEATABLE-READ' } },
      same: { set: { max_wal_size: '1024MB' } },
    };
    const done = await api.measure({ ...job, workloads: { use: 'sql', with: { query } }, setups });
    expect(done.cells.map(({ emptyReads, events }) => emptyReads / events)).toEqual([1, 0, 1]);
    expect(done.warnings.map(({ code }) => code)).not.toContain('setting_not_taken');
    expect(await older.sql('SHOW max_wal_size')).toEqual([{ max_wal_size: '1GB' }]);
    expect(await older.sql("SELECT name FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf'")).toEqual(
      [],
    );
  });
});
