// A server behind a proxy, and the faults that can strike them.
import { setTimeout as sleep } from 'node:timers/promises';
import mysql from 'mysql2/promise';
import { anyDatabaseProgram } from '../cli/local-servers/programs.ts';
import { startThrowawayServer } from '../cli/local-servers/throwaway-server.ts';
import { startFaultProxy } from '../test/support/fault-proxy.ts';

export interface SoakServer {
  name: string;
  url: string;
  /** With the right to change the server, which would also let it write to a read-only one. */
  tunerUrl: string;
  /** Each strikes, and then puts things right. */
  faults: (() => Promise<unknown>)[];
  /** Of dbswarm's, on the server. */
  connections(): Promise<number>;
  /** What the soak's setups change. */
  state(): Promise<string>;
  close(): Promise<void>;
}

const FAULT_MS = 700;

export async function openSoakServer(name: string): Promise<SoakServer> {
  const server = await startThrowawayServer(await anyDatabaseProgram(), [
    '--innodb-flush-log-at-trx-commit=2',
  ]);
  const proxy = await startFaultProxy(server.port);
  /** A number among the statements is a pause. Gives the last result. */
  const sql = async (...statements: (string | number)[]): Promise<unknown> => {
    const login = {
      host: '127.0.0.1',
      port: server.port,
      user: 'admin',
      password: server.password,
      allowPublicKeyRetrieval: true,
    };
    const connection = await mysql.createConnection(login);
    let result: unknown;
    for (const step of statements)
      result = typeof step === 'number' ? await sleep(step) : (await connection.query(step))[0];
    await connection.end();
    return result;
  };
  await sql(
    "CREATE USER soak@'127.0.0.1' IDENTIFIED BY 'soak'",
    "GRANT ALL ON soak.* TO soak@'127.0.0.1'",
    "CREATE USER tuner@'127.0.0.1' IDENTIFIED BY 'soak'",
    "GRANT ALL ON *.* TO tuner@'127.0.0.1'",
  );

  const briefly = (strike: () => unknown, mend: () => unknown) => async (): Promise<void> => {
    await strike();
    await sleep(FAULT_MS);
    await mend();
  };
  const silence = (isSilent: boolean): void => {
    proxy.faults.isSilent = isSilent;
    if (!isSilent) proxy.cutAll();
  };
  return {
    name,
    url: `mysql://soak:soak@127.0.0.1:${proxy.port}/soak`,
    tunerUrl: `mysql://tuner:soak@127.0.0.1:${proxy.port}/soak`,
    faults: [
      async () => proxy.cutAll(),
      briefly(
        () => silence(true),
        () => silence(false),
      ),
      briefly(server.kill, server.start),
      briefly(
        () => process.kill(server.pid(), 'SIGSTOP'),
        () => process.kill(server.pid(), 'SIGCONT'),
      ),
      () => sql('SET GLOBAL read_only = 1', FAULT_MS, 'SET GLOBAL read_only = 0'),
      () => sql('FLUSH TABLES WITH READ LOCK', 2 * FAULT_MS),
    ],
    connections: async () =>
      (
        (await sql(
          "SELECT 1 FROM information_schema.processlist WHERE user IN ('soak', 'tuner')",
        )) as unknown[]
      ).length,
    state: async () =>
      JSON.stringify(
        await sql(
          "SELECT @@innodb_io_capacity, @@innodb_io_capacity_max, @@sync_binlog, (SELECT COUNT(*) FROM information_schema.statistics WHERE index_name = 'tried')",
        ),
      ),
    async close() {
      proxy.close();
      await server.stop();
    },
  };
}
