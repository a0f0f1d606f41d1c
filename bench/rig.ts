// One server and one dbswarm service, which all measures share.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import mysql, { type RowDataPacket } from 'mysql2/promise';
import { anyDatabaseProgram } from '../cli/local-servers/database-program.ts';
import type { Program } from '../cli/local-servers/programs.ts';
import { startThrowawayServer } from '../cli/local-servers/throwaway-server.ts';
import { PROGRAMS, type ProgramName } from '../test/support/programs.ts';
import { type Client, pinServer, startDbswarm, startService } from './processes.ts';

export interface Rig {
  serverVersion: string;
  /** A URL of the database, and the same as sysbench's flags. */
  url: string;
  sysbenchLogin: string[];
  servicePid: number | undefined;
  /** Unpinned, it runs on a host of its own, on any core. */
  dbswarm(args: string[], isPinned?: boolean): Client;
  /** Statements that the server has been sent so far. */
  questions(): Promise<number>;
  close(): Promise<void>;
}

export async function peer(name: ProgramName): Promise<Program> {
  const program = await PROGRAMS[name]();
  if (!program) throw new Error(`The benchmark needs ${name} on PATH.`);
  return program;
}

export async function setUp(): Promise<Rig> {
  const settings = [
    '--innodb-buffer-pool-size=512M',
    '--innodb-flush-log-at-trx-commit=2',
    '--loose-skip-log-bin',
  ];
  const server = await startThrowawayServer(await anyDatabaseProgram(), settings);
  await pinServer(server.pid());
  const { port, password } = server;
  const watcher = await mysql.createConnection({
    host: '127.0.0.1',
    port,
    user: 'admin',
    password,
    allowPublicKeyRetrieval: true,
  });
  const value = async (sql: string): Promise<string> =>
    (await watcher.query<RowDataPacket[]>(sql))[0][0]?.Value;
  await watcher.query('CREATE DATABASE bench');

  const home = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  const service = await startService(home, 0, true);

  return {
    serverVersion: await value("SHOW VARIABLES LIKE 'version'"),
    url: `mysql://admin:${password}@127.0.0.1:${port}/bench`,
    sysbenchLogin: ['host=127.0.0.1', `port=${port}`, 'user=admin', `password=${password}`, 'db=bench'].map(
      (flag) => `--mysql-${flag}`,
    ),
    servicePid: service.child.pid,
    dbswarm: (args, isPinned = true) =>
      startDbswarm(isPinned ? home : join(home, 'unpinned'), args, isPinned),
    questions: async () => Number(await value("SHOW GLOBAL STATUS LIKE 'Questions'")),
    async close() {
      service.child.kill();
      await Promise.allSettled([service.done, watcher.end()]);
      await server.stop();
      rmSync(home, { recursive: true, force: true });
    },
  };
}
