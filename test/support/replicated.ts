import { expect, onTestFinished } from 'vitest';
import { type AnyServer, type Shared, startServer, useServer } from './any-server.ts';

interface Replication {
  replica: AnyServer;
  /** Until it has all that the primary has. */
  caughtUp(): Promise<unknown>;
  /** From now on it gets nothing more. */
  cutOff(): Promise<unknown>;
  /** Until the test ends, a commit waits for it. */
  makeSynchronous(): Promise<unknown>;
  /** It applies all that it has received, and then takes writes. */
  promote(): Promise<unknown>;
  /** Statements that stop it from applying, and let it go on. */
  pause: string;
  resume: string;
}

async function mariadbReplica(primary: AnyServer): Promise<Replication> {
  const replica = await startServer('mariadb', { mysql: ['--server-id=2', '--rpl-semi-sync-slave-enabled'] });
  const position = async () => (await primary.sql(undefined, 'SHOW MASTER STATUS'))[0];
  const { File, Position } = await position();
  await replica.sql(
    undefined,
    `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${primary.port}, MASTER_USER = 'admin', MASTER_PASSWORD = '${primary.password}', MASTER_LOG_FILE = '${File}', MASTER_LOG_POS = ${Position}`,
    'START SLAVE',
  );
  const hasApplied = async () => {
    const [status] = await replica.sql(undefined, 'SHOW SLAVE STATUS');
    return (
      status.Relay_Master_Log_File === status.Master_Log_File &&
      status.Exec_Master_Log_Pos === status.Read_Master_Log_Pos
    );
  };
  return {
    replica,
    async caughtUp() {
      const now = await position();
      await replica.sql(undefined, `DO MASTER_POS_WAIT('${now.File}', ${now.Position}, 60)`);
    },
    cutOff: () => replica.sql(undefined, 'STOP SLAVE IO_THREAD'),
    makeSynchronous: () =>
      primary.withSettings({
        rpl_semi_sync_master_timeout: 600_000,
        rpl_semi_sync_master_wait_point: 'AFTER_SYNC',
        rpl_semi_sync_master_enabled: 1,
      }),
    promote: () => expect.poll(hasApplied).toBe(true),
    pause: 'STOP SLAVE SQL_THREAD',
    resume: 'START SLAVE SQL_THREAD',
  };
}

async function postgresReplica(primary: AnyServer, { server }: Shared): Promise<Replication> {
  const replica = await startServer(server, { replicaOf: primary });
  return {
    replica,
    async caughtUp() {
      const [end] = await primary.values(undefined, 'SELECT pg_current_wal_lsn()');
      await expect
        .poll(() => replica.values(undefined, `SELECT pg_last_wal_replay_lsn() >= '${end}'`))
        .toEqual([true]);
    },
    async cutOff() {
      await replica.set({ primary_conninfo: '' });
      await expect.poll(() => replica.count(undefined, 'pg_stat_wal_receiver'), { interval: 10 }).toBe(0);
    },
    makeSynchronous: () => primary.withSettings({ synchronous_standby_names: '*' }),
    promote: () => replica.sql(undefined, 'SELECT pg_promote()'),
    pause: 'SELECT pg_wal_replay_pause()',
    resume: 'SELECT pg_wal_replay_resume()',
  };
}

/** A durable primary for a suite. A test that asks gets a real replica of its own, and an account that both have. */
export function useReplicated(shared: Shared) {
  const primary = useServer(shared.server, {
    mysql: ['--log-bin=bin', '--innodb-flush-log-at-trx-commit=1', '--server-id=1'],
  });
  async function withReplica() {
    const replication = await shared.either(mariadbReplica, postgresReplica)(primary, shared);
    onTestFinished(replication.replica.stop);
    const account = await primary.account();
    await replication.caughtUp();
    return { ...replication, ...account };
  }
  return { primary, withReplica };
}
