import type { Database } from './database.ts';
import { program } from './needs.ts';
import type { ProgramName } from './programs.ts';

/** All that a job must leave as it found it. */
export async function stateOf(database: Database, name: string) {
  const variables = await database.sql(
    "SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'innodb%' OR Variable_name IN ('sync_binlog', 'sort_buffer_size')",
  );
  const indexes = await database.sql(
    'SELECT table_name, index_name, column_name FROM information_schema.statistics WHERE table_schema = ? ORDER BY 1, 2, 3',
    [name],
  );
  return { variables: Object.fromEntries(variables.map((row) => [row.Variable_name, row.Value])), indexes };
}

/** The URL of an account that may set global variables. */
export const adminUrl = ({ port, password }: Database, name: string) =>
  `mysql://admin:${password}@127.0.0.1:${port}/${name}`;

/** A setup that changes a variable and the schema of the shop. */
export const BOTH = {
  set: { innodb_io_capacity: 5000, innodb_flush_log_at_trx_commit: 2 },
  apply: ['ALTER TABLE orders ADD INDEX by_day (created_at)'],
  revert: ['ALTER TABLE orders DROP INDEX by_day'],
};

export const ON_SHOP = {
  dataset: 'existing',
  workloads: [{ use: 'sql', with: { query: 'SELECT name FROM products WHERE id = 1' } }],
};

/** A command that runs a server with 5 ms more for each sync, whatever disk the test has. */
export function onSlowDisk(server: ProgramName): string[] {
  const libraries = [program(server), program('strace')].flatMap(({ env }) => env.LD_LIBRARY_PATH ?? []);
  const calls = 'fsync,fdatasync';
  const options = `-D -f --seccomp-bpf -qq -o /dev/null -e trace=${calls} -e inject=${calls}:delay_enter=5000`;
  return ['env', `LD_LIBRARY_PATH=${libraries.join(':')}`, program('strace').path, ...options.split(' ')];
}
