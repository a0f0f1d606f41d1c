import { afterAll, beforeAll, expect } from 'vitest';
import { type Database, startDatabase } from './database.ts';

/** A real primary and its replica. The objects are filled in before the suite's first test. */
export function useReplicated() {
  const [primary, replica] = [{} as Database, {} as Database];
  const durable = ['--log-bin=bin', '--innodb-flush-log-at-trx-commit=1'];
  beforeAll(async () => {
    const servers = await Promise.all([
      startDatabase('mariadb', [...durable, '--server-id=1']),
      startDatabase('mariadb', ['--server-id=2']),
    ]);
    Object.assign(primary, servers[0]);
    Object.assign(replica, servers[1]);
    const [{ File, Position }] = await primary.sql('SHOW MASTER STATUS');
    await replica.sql(
      "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ?, MASTER_USER = 'admin', MASTER_PASSWORD = ?, MASTER_LOG_FILE = ?, MASTER_LOG_POS = ?",
      [primary.port, primary.password, File, Number(Position)],
    );
    await replica.sql('START SLAVE');
  });
  afterAll(() => Promise.all([primary.stop?.(), replica.stop?.()]));

  /** Until the replica has applied all that it has received. */
  const applied = () =>
    expect
      .poll(async () => {
        const [status] = await replica.sql('SHOW SLAVE STATUS');
        return (
          status.Relay_Master_Log_File === status.Master_Log_File &&
          status.Exec_Master_Log_Pos === status.Read_Master_Log_Pos
        );
      })
      .toBe(true);

  /** An account on a new database, which both servers have. */
  const account = async () => {
    await replica.sql('STOP SLAVE');
    await replica.sql('START SLAVE');
    const made = await primary.account();
    const [{ File, Position }] = await primary.sql('SHOW MASTER STATUS');
    await replica.sql('DO MASTER_POS_WAIT(?, ?, 60)', [File, Number(Position)]);
    return { ...made, replicaUrl: made.url.replace(`:${primary.port}/`, `:${replica.port}/`) };
  };
  return { primary, replica, applied, account };
}
