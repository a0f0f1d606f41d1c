import { failed, must } from '../../../../shared/base/errors.ts';
import type { PostgresTarget } from '../../../../shared/contract/targets/target.ts';
import { isPooled } from '../../../../shared/planning/pinning.ts';
import { LONG } from '../../datasets/tables.ts';
import { endpointsOf, type Protocol, type SqlConnection, type SqlServer } from '../protocol.ts';
import { checkRoom, roomOf } from '../sql/preflight.ts';
import { type Admin, withAdmin } from './admin.ts';
import { readTableKeys } from './catalog.ts';
import type { Endpoint } from './connect.ts';
import { checkPooler, sharesSessions } from './pooler.ts';
import { postgresCatalog } from './postgres-catalog.ts';
import { controlOf } from './postgres-control.ts';
import { createPostgresDriver, makeReadOnly } from './postgres-driver.ts';
import { examinerOf } from './postgres-examiner.ts';
import { marking, tablesOf } from './postgres-tables.ts';
import { checkStatements } from './preflight.ts';
import * as facts from './server-facts.ts';
import { readTableLockWaits, statusReader } from './statistics.ts';

const connectionOf = (admin: Admin): SqlConnection => ({
  ...tablesOf(admin),
  ...controlOf(admin),
  ...postgresCatalog(admin),
  serverInfo: () => facts.readServerInfo(admin),
  async checkRoom(needs) {
    const server = { identity: await facts.readIdentity(admin), machine: null };
    await checkPooler(
      admin,
      needs.map(({ variant }) => variant),
    );
    // The limits would be those of the server behind it.
    if (isPooled(admin.target) || (await sharesSessions(admin)))
      return { ...server, connections: null, statements: null };
    const limits = await facts.readLimits(admin);
    for (const { variant, connections } of needs)
      checkRoom(
        admin.target,
        variant,
        connections,
        limits,
        'the CONNECTION LIMIT of the role or the database',
      );
    return { ...server, ...roomOf(limits) };
  },
  checkStatements: (variant) => checkStatements(admin, variant),
  examiner: (program) => examinerOf(admin, program),
  tableKeys: (table) => readTableKeys(admin, table),
  async digests() {
    throw failed(
      'no_digests',
      `Target ${admin.target.name} is PostgreSQL, whose pg_stat_statements keeps no values to replay. Capture its statement log.`,
    );
  },
  version: () => facts.readVersion(admin),
  settings: () => facts.readSettings(admin),
  sessionChanges: (statements) => facts.readSessionChanges(admin, statements),
  status: statusReader(admin),
  metadataLockWaits: () => readTableLockWaits(admin),
  async firstRow(doing, sql) {
    const guards =
      "SELECT set_config('transaction_read_only', 'on', true), set_config('statement_timeout', '0', true)";
    return (await admin.query(doing, [guards, sql], { ...LONG, maxRows: 1 }))[0];
  },
  makeReadOnly: () => makeReadOnly(admin),
  async createHeartbeat(mark) {
    await admin.query(`create table ${mark.table}`, [
      `CREATE TABLE IF NOT EXISTS ${mark.table} (id integer PRIMARY KEY, beat bigint NOT NULL)`,
      marking(mark),
      `INSERT INTO ${mark.table} VALUES (1, 0) ON CONFLICT DO NOTHING`,
    ]);
  },
  process: () => facts.readProcess(admin),
});

const serverAt = (endpoint: Endpoint): SqlServer => ({
  target: endpoint.target,
  sources: {
    settings: 'a query of pg_settings',
    sessionChanges: 'a query of pg_settings',
    status: 'a query of pg_stat_database',
  },
  withConnection: (signal, use, options) =>
    withAdmin(endpoint, signal, (admin) => use(connectionOf(admin)), options),
});

function check(endpoint: Endpoint, signal: AbortSignal): ReturnType<Protocol['check']> {
  const look = async (admin: Admin): ReturnType<Protocol['check']> => {
    const databaseExists = admin.link.target.database === admin.target.database;
    return {
      ...(await facts.readServerInfo(admin)),
      databaseExists,
      rights: await facts.readRights(admin, databaseExists),
      limits: await facts.readLimits(admin),
    };
  };
  return withAdmin(endpoint, signal, look, { withoutDatabase: true });
}

export const postgres: Protocol<PostgresTarget> = {
  createDriver: (access, program, kind) => createPostgresDriver(endpointsOf(access), program, kind),
  // Any error aborts the transaction, and a session's advisory locks outlive it.
  undoOf({ steps }) {
    const locks = steps.some(({ sql }) => sql.some((text) => /pg_(try_)?advisory_lock/i.test(text)));
    return ['ROLLBACK', ...(locks ? ['SELECT pg_advisory_unlock_all()'] : [])];
  },
  async check(access, signal) {
    const { shards, replicas } = endpointsOf(access);
    const found = await check(must(shards[0], 'a server'), signal);
    for (const endpoint of [...shards.slice(1), ...replicas]) await check(endpoint, signal);
    return found;
  },
  sqlServers(access) {
    const { shards, replicas } = endpointsOf(access);
    return { shards: shards.map(serverAt), replicas: replicas.map(serverAt) };
  },
};
