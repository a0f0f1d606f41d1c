import type { Reading, StatusName } from '../../../../shared/analysis/evidence/readings.ts';
import { digest } from '../../../../shared/base/digest.ts';
import { verbOf } from '../../../../shared/base/sql/code.ts';
import type { ServerInfo, ServerLimits } from '../../../../shared/contract/targets/target.ts';
import type { ServerFacts } from '../../../../shared/planning/shared-servers.ts';
import type { ServerProcess } from '../../evidence/local-process.ts';
import type { SqlConnection } from '../protocol.ts';
import { tlsOf } from '../sockets.ts';
import { roomOf } from '../sql/preflight.ts';
import type { Admin } from './admin.ts';
import { streamOf } from './connect.ts';

export async function readVersion(admin: Admin): Promise<string | null> {
  const [row] = (await admin.tryQuery('SELECT VERSION() AS version')) ?? [];
  return row ? String(row.version) : null;
}

export const readServerInfo = async (admin: Admin): Promise<ServerInfo> => ({
  version: await readVersion(admin),
  tls: tlsOf(streamOf(admin.link)),
  roundTripMs: await admin.roundTripMs(),
});

export async function readProcess(admin: Admin): Promise<ServerProcess> {
  const found = await admin.show('GLOBAL VARIABLES', ['hostname', 'pid_file']);
  const uptimeSeconds = await admin.number('GLOBAL STATUS', 'Uptime');
  return {
    host: found.get('hostname'),
    pidFile: found.get('pid_file'),
    uptimeSeconds,
    name: /^(mysqld|mariadbd)/,
  };
}

export async function readLimits(admin: Admin): Promise<ServerLimits> {
  const settings = await admin.show('GLOBAL VARIABLES', [
    'max_connections',
    'max_prepared_stmt_count',
    'read_only',
  ]);
  const status = await admin.show('GLOBAL STATUS', ['Threads_connected', 'Prepared_stmt_count']);
  // The session's value includes a limit on the account.
  const [account] = (await admin.tryQuery('SELECT @@max_user_connections AS most')) ?? [];
  const number = (value: string | undefined): number | null => (value === undefined ? null : Number(value));
  const connected = number(status.get('threads_connected'));
  return {
    maxConnections: number(settings.get('max_connections')),
    connectionsInUse: connected === null ? null : connected - 1,
    maxUserConnections: Number(account?.most) > 0 ? Number(account?.most) : null,
    maxPreparedStatements: number(settings.get('max_prepared_stmt_count')),
    preparedStatementsInUse: number(status.get('prepared_stmt_count')),
    readOnly: settings.has('read_only') ? !['OFF', '0'].includes(settings.get('read_only') ?? '') : null,
  };
}

export async function readServerFacts(admin: Admin, limits: ServerLimits): Promise<ServerFacts> {
  // Copies of one image can agree in all but the last two, and MariaDB has no server_uuid.
  const found = await admin.show('GLOBAL VARIABLES', [
    'hostname',
    'port',
    'datadir',
    'server_id',
    'server_uuid',
  ]);
  const [machine = null] = [found.get('hostname')];
  return { identity: machine && digest([...found].sort()), machine, ...roomOf(limits) };
}

const NEEDED_RIGHTS = ['SELECT', 'INSERT', 'UPDATE', 'DELETE', 'CREATE', 'DROP', 'ALTER'];

/** A grant names its database by a LIKE pattern. */
function covers(pattern: string, database: string): boolean {
  const source = pattern.replace(/\\?./gs, (char) =>
    char === '%' ? '.*' : char === '_' ? '.' : char.slice(-1).replace(/[^\w]/, '\\$&'),
  );
  return new RegExp(`^${source}$`, 's').test(database);
}

/** By SHOW GRANTS, so it is a guide. A job goes by what the server lets it do. */
export async function readRights(admin: Admin): Promise<{ granted: string[]; missing: string[] } | null> {
  const rows = await admin.tryQuery('SHOW GRANTS');
  if (!rows) return null;
  const held = rows.flatMap((row) => {
    const [, rights = '', scope = ''] =
      /^GRANT (.+?) ON (\*|[`"].+?[`"])\.\* TO /.exec(String(Object.values(row)[0])) ?? [];
    return scope === '*' || covers(scope.slice(1, -1), admin.target.database) ? rights.split(', ') : [];
  });
  const has = (right: string): boolean => held.includes(right) || held.includes('ALL PRIVILEGES');
  return { granted: NEEDED_RIGHTS.filter(has), missing: NEEDED_RIGHTS.filter((right) => !has(right)) };
}

const STATUS: Partial<Record<StatusName, string>> = {
  cacheRequests: 'Innodb_buffer_pool_read_requests',
  cacheMisses: 'Innodb_buffer_pool_reads',
  diskReads: 'Innodb_data_reads',
  diskWrites: 'Innodb_data_writes',
  fsyncs: 'Innodb_data_fsyncs',
  pagesWritten: 'Innodb_pages_written',
  lockWaits: 'Innodb_row_lock_waits',
  lockWaitMs: 'Innodb_row_lock_time',
  threadsRunning: 'Threads_running',
  threadsWaitingForLocks: 'Innodb_row_lock_current_waits',
};

export async function readStatus(admin: Admin): Promise<Reading['status']> {
  const found = await admin.show('GLOBAL STATUS', Object.values(STATUS));
  const known = Object.entries(STATUS).flatMap(([name, variable]) => {
    const value = Number(found.get(variable.toLowerCase()));
    // One of the running threads is this query. MySQL's count of waiting ones can wrap below zero.
    if (!(value >= 0 && value <= Number.MAX_SAFE_INTEGER)) return [];
    return [[name, name === 'threadsRunning' ? Math.max(value - 1, 0) : value]];
  });
  return known.length ? Object.fromEntries(known) : null;
}

const TABLE_CHANGES = ['ALTER', 'CREATE', 'DROP', 'RENAME', 'TRUNCATE', 'OPTIMIZE', 'LOCK', 'FLUSH'];

/** No counter has these. An account without PROCESS sees its own threads, which are the job's. */
export async function readMetadataLockWaits(admin: Admin): ReturnType<SqlConnection['metadataLockWaits']> {
  const rows = await admin.tryQuery('SHOW PROCESSLIST');
  if (!rows) return null;
  const waiting = rows.filter(({ State }) =>
    /^Waiting for .*(metadata lock|table flush|global read lock|backup lock)/i.test(String(State)),
  );
  const [change] = waiting
    .filter(({ Info }) => TABLE_CHANGES.includes(verbOf(String(Info ?? ''))))
    .sort((a, b) => Number(b.Time) - Number(a.Time));
  // What follows a quote could be a password or a row's value.
  return {
    threads: waiting.length,
    waitingChange:
      change &&
      String(change.Info)
        .replace(/['"].*/s, '...')
        .replace(/\s+/g, ' '),
  };
}
