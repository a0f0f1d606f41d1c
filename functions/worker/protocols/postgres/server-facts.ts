// What a server says of itself, to an ordinary account.

import { digest } from '../../../../shared/base/digest.ts';
import { isLoopback } from '../../../../shared/contract/targets/address.ts';
import type { ServerInfo, ServerLimits, TargetCheck } from '../../../../shared/contract/targets/target.ts';
import type { ServerProcess } from '../../evidence/local-process.ts';
import { tlsOf } from '../sockets.ts';
import type { Admin } from './admin.ts';
import { streamOf } from './connect.ts';
import { runSessionStatements } from './postgres-driver.ts';

type Settings = Record<string, string>;

/** A bare number could be MySQL's. */
export async function readVersion(admin: Admin): Promise<string | null> {
  const [row] = (await admin.tryQuery('SHOW server_version')) ?? [];
  return row ? `PostgreSQL ${row.server_version?.split(' ')[0]}` : null;
}

export const readServerInfo = async (admin: Admin): Promise<ServerInfo> => ({
  version: await readVersion(admin),
  tls: tlsOf(streamOf(admin.link)),
  roundTripMs: await admin.roundTripMs(),
});

/** A replica has its primary's system identifier, and no two servers start in one microsecond. */
export async function readIdentity(admin: Admin): Promise<string | null> {
  const [row] =
    (await admin.tryQuery('SELECT extract(epoch FROM pg_postmaster_start_time()) AS start')) ?? [];
  return row ? digest(row) : null;
}

export async function readProcess(admin: Admin): Promise<ServerProcess> {
  const [row] =
    (await admin.tryQuery(
      'SELECT pg_backend_pid() AS pid, extract(epoch FROM now() - pg_postmaster_start_time()) AS up',
    )) ?? [];
  return {
    childPid: isLoopback(admin.target.host) && row ? Number(row.pid) : undefined,
    uptimeSeconds: Number(row?.up),
    name: /^post(gres|master)$/,
  };
}

export async function readLimits(admin: Admin): Promise<ServerLimits> {
  const [row] =
    (await admin.tryQuery(
      `SELECT current_setting('max_connections')::int - CASE WHEN rolsuper THEN 0 ELSE (SELECT sum(setting::int) FROM pg_settings WHERE name ~ 'reserved_connections$') END AS most,
        (SELECT sum(numbackends) - 1 FROM pg_stat_database) AS used,
        CASE WHEN NOT rolsuper THEN least(nullif(rolconnlimit, -1), nullif(datconnlimit, -1)) END AS own,
        current_setting('transaction_read_only') AS read_only
      FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database()`,
    )) ?? [];
  const number = (text: string | null | undefined): number | null => (text ? Number(text) : null);
  return {
    maxConnections: number(row?.most),
    connectionsInUse: number(row?.used),
    maxUserConnections: number(row?.own),
    maxPreparedStatements: null,
    preparedStatementsInUse: null,
    readOnly: row ? row.read_only === 'on' : null,
  };
}

/** An account has every right on the tables that it creates. */
export async function readRights(admin: Admin, databaseExists: boolean): Promise<TargetCheck['rights']> {
  const [right, test] = databaseExists
    ? ['CREATE', "has_schema_privilege(current_schema(), 'CREATE')"]
    : ['CREATEDB', '(SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user)'];
  const [row] = (await admin.tryQuery(`SELECT ${test} AS may`)) ?? [];
  if (!row) return null;
  return row.may === 't'
    ? { granted: ['CONNECT', right], missing: [] }
    : { granted: ['CONNECT'], missing: [right] };
}

/** Free text can be a path, a command, a server's name or a secret. These bear on speed or results, and are none of those. */
const SHOWN_TEXTS = [
  'lc_collate',
  'server_encoding',
  'timezone',
  'datestyle',
  'shared_preload_libraries',
  'default_table_access_method',
];
/** They name one server, move by themselves, repeat another, or are dbswarm's own doing. */
const LEFT_OUT =
  /^(port|server_version_num|in_hot_standby|default_transaction_(isolation|read_only)|transaction_read_only|shared_memory_size\w*|unix_socket_permissions)$/;

export async function readSettings(admin: Admin): Promise<Settings | null> {
  const rows = await admin.tryQuery(
    'SELECT lower(name) AS name, vartype, current_setting(name) AS value FROM pg_settings',
  );
  const shown = rows?.filter(({ name, vartype }) =>
    vartype === 'string' ? SHOWN_TEXTS.includes(String(name)) : !LEFT_OUT.test(String(name)),
  );
  return shown?.length ? Object.fromEntries(shown.map(({ name, value }) => [name, value ?? ''])) : null;
}

export async function readSessionChanges(admin: Admin, statements: string[]): Promise<Settings | null> {
  const before = await readSettings(admin);
  await runSessionStatements(admin, statements);
  const after = await readSettings(admin);
  return (
    before &&
    after &&
    Object.fromEntries(Object.entries(after).filter(([name, value]) => value !== before[name]))
  );
}
