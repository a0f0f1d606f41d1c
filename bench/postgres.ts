// Client CPU on PostgreSQL, beside sysbench and pgbench. Each runs on the tables that dbswarm loaded.
import { startPostgresServer } from '../test/support/postgres-server.ts';
import { besideInTurns, CONNECTIONS } from './interleaved.ts';
import { pinServer, startClient } from './processes.ts';
import { peer, type Rig, SYSBENCH_TABLE } from './rig.ts';

const SCALE = 10;
const SETTINGS = {
  shared_buffers: '1GB',
  synchronous_commit: 'off',
  shared_preload_libraries: 'pg_stat_statements',
};

export async function postgresCpu(rig: Rig, tool: 'sysbench' | 'pgbench'): Promise<void> {
  const server = await startPostgresServer(await peer('postgres-15'), { settings: SETTINGS });
  await pinServer(server.pid());
  const watcher = await server.connect();
  try {
    await watcher.query('CREATE EXTENSION pg_stat_statements');
    const counted = {
      serverPid: server.pid(),
      servicePid: rig.servicePid,
      status: async () =>
        Number((await watcher.query('SELECT sum(calls) FROM pg_stat_statements(false)')).rows[0].sum),
    };
    const url = `postgres://admin:${server.password}@127.0.0.1:${server.port}/postgres`;
    const login = {
      host: '127.0.0.1',
      port: server.port,
      user: 'admin',
      password: server.password,
      db: 'postgres',
    };
    const sysbench = (script: string): [string, string] => [
      `--workload=${script} --set=tableSize=100000`,
      [
        script,
        '--db-driver=pgsql',
        ...Object.entries(login).map(([key, value]) => `--pgsql-${key}=${value}`),
        ...SYSBENCH_TABLE,
        `--threads=${CONNECTIONS} --time=3600 run`,
      ].join(' '),
    ];
    // With one thread, as dbswarm's timed loop has.
    const pgbench = (script: string): [string, string] => [
      `--workload=tpcb --set=scale=${SCALE} --set=builtin=${script}`,
      `-b ${script} -M prepared -n -c ${CONNECTIONS} -j 1 -T 3600 ${url}`,
    ];
    // In tpcb-like, the client that is frozen would hold the branches that the other needs.
    const scripts =
      tool === 'sysbench'
        ? ['oltp_point_select', 'oltp_read_only', 'oltp_read_write']
        : ['select-only', 'simple-update'];
    for (const script of scripts) {
      const [ours, theirs] = { sysbench, pgbench }[tool](script);
      const run = (flags: string) =>
        rig.dbswarm(`run --target=postgres=${url} ${ours} --warmup=0 --json ${flags}`.split(' '));
      await run('--duration=1').done;
      console.log(`${script} on PostgreSQL 15, ${CONNECTIONS} connections, in turns of half a second`);
      const job = run(`--connections=${CONNECTIONS} --duration=1h --workers=1`);
      await besideInTurns(counted, job, tool, async () => startClient(await peer(tool), theirs.split(' ')));
    }
  } finally {
    await watcher.end();
    await server.stop();
  }
}
