// One server and one dbswarm service, which all measures share.
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import mysql, { type RowDataPacket } from 'mysql2/promise';
import type { Program } from '../cli/local-servers/programs.ts';
import { anyDatabaseProgram } from '../cli/local-servers/programs.ts';
import { startThrowawayServer } from '../cli/local-servers/throwaway-server.ts';
import type { CellResult, JobResult } from '../shared/contract/result.ts';
import { makeCertificates } from '../test/support/certificates.ts';
import { PROGRAMS, type ProgramName } from '../test/support/programs.ts';
import { type Client, pinServer, startClient, startDbswarm, startService } from './processes.ts';

const ROWS = 100_000;
export const SYSBENCH_TABLE = [`--table-size=${ROWS}`, '--rand-type=uniform'];

export interface Rig {
  serverVersion: string;
  /** A URL of the database, and the same as sysbench's flags. */
  url: string;
  sysbenchLogin: string[];
  serverPid: number;
  servicePid: number | undefined;
  sysbench(args: string[]): Promise<Client>;
  /** Unpinned, it starts a host of its own, on any core. */
  dbswarm(args: string[], isPinned?: boolean): Client;
  /** A job with no warm-up on the table of `ROWS` rows. It prints JSON. */
  run(workload: string, flags: string, options?: { isTls?: boolean; isPinned?: boolean }): Client;
  loadData(): Promise<void>;
  query(sql: string): Promise<RowDataPacket[]>;
  /** One of the server's counters. */
  status(name: string): Promise<number>;
  close(): Promise<void>;
}

export const cellOf = (json: string): CellResult => (JSON.parse(json) as JobResult).cells[0] as CellResult;

export async function peer(name: ProgramName): Promise<Program> {
  const program = await PROGRAMS[name]();
  if (!program) throw new Error(`The benchmark needs ${name} on PATH.`);
  return program;
}

const SETTINGS = [
  '--innodb-buffer-pool-size=1G',
  '--innodb-flush-log-at-trx-commit=2',
  '--loose-skip-log-bin',
  '--max-connections=1000',
];

/** sysbench has no flags for these files, and looks for them where it runs. */
const SYSBENCH_PEMS = {
  'cacert.pem': 'ca.pem',
  'client-cert.pem': 'server.pem',
  'client-key.pem': 'server.key',
};

export async function setUp(): Promise<Rig> {
  const home = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  const { serverSettings } = await makeCertificates(home, await peer('openssl'));
  for (const [to, from] of Object.entries(SYSBENCH_PEMS)) copyFileSync(join(home, from), join(home, to));
  const server = await startThrowawayServer(await anyDatabaseProgram(), [...SETTINGS, ...serverSettings]);
  await pinServer(server.pid());
  const { port, password } = server;
  const login = { host: '127.0.0.1', port, user: 'admin', password };
  const watcher = await mysql.createConnection({ ...login, allowPublicKeyRetrieval: true });
  const query: Rig['query'] = async (sql) => (await watcher.query<RowDataPacket[]>(sql))[0];
  await query('CREATE DATABASE bench');
  const service = await startService(home, 0, true);

  const rig: Rig = {
    serverVersion: (await query('SELECT VERSION() AS version'))[0]?.version,
    url: `mysql://admin:${password}@127.0.0.1:${port}/bench`,
    sysbenchLogin: Object.entries({ ...login, db: 'bench' }).map(([key, value]) => `--mysql-${key}=${value}`),
    serverPid: server.pid(),
    servicePid: service.child.pid,
    sysbench: async (args) =>
      startClient(await peer('sysbench'), [...rig.sysbenchLogin, ...args], true, home),
    dbswarm: (args, isPinned = true) =>
      startDbswarm(isPinned ? home : join(home, 'unpinned'), args, isPinned),
    run(workload, flags, { isTls, isPinned } = {}) {
      const target = `--target=${isTls ? 'tls' : 'plain'}=${rig.url}?ssl-mode=${isTls ? 'required' : 'disabled'}`;
      const job = `--workload=${workload} --set=tableSize=${ROWS} --warmup=0 --json ${flags}`;
      return rig.dbswarm(['run', target, ...job.split(' ')], isPinned);
    },
    loadData: async () => void (await rig.run('oltp_read_only', '--duration=1').done),
    query,
    status: async (name) => Number((await query(`SHOW GLOBAL STATUS LIKE '${name}'`))[0]?.Value),
    async close() {
      service.child.kill();
      await Promise.allSettled([service.done, watcher.end()]);
      await server.stop();
      rmSync(home, { recursive: true, force: true });
    },
  };
  return rig;
}
