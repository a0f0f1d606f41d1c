import type { ServerInfo, ServerLimits } from '../../../../shared/contract/targets/server-info.ts';
import { tlsOf } from '../http/http-socket.ts';
import type { Admin } from './admin.ts';
import { streamOf } from './connect.ts';

export async function readServerInfo(admin: Admin): Promise<ServerInfo> {
  const [row] = (await admin.tryQuery('SELECT VERSION() AS version')) ?? [];
  return {
    version: row ? String(row.version) : null,
    tls: tlsOf(streamOf(admin.link)),
    roundTripMs: await admin.roundTripMs(),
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
