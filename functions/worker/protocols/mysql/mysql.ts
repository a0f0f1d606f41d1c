import { must } from '../../../../shared/base/errors.ts';
import type { MysqlTarget } from '../../../../shared/contract/targets/target.ts';
import { isPinned, isPooled } from '../../../../shared/planning/pinning.ts';
import { keywordsOf } from '../../../../shared/workloads/sql-text.ts';
import { LONG, markLiteral } from '../../datasets/tables.ts';
import { isUnknownDatabase } from '../network-errors.ts';
import { endpointsOf, type Protocol, type SqlConnection, type SqlServer } from '../protocol.ts';
import { checkRoom } from '../sql/preflight.ts';
import { type Admin, withAdmin } from './admin.ts';
import type { Endpoint } from './connect.ts';
import { readDigests } from './digests.ts';
import { mysqlCatalog } from './mysql-catalog.ts';
import { controlOf } from './mysql-control.ts';
import { createMysqlDriver, makeReadOnly } from './mysql-driver.ts';
import { examinerOf } from './mysql-examiner.ts';
import { tablesOf } from './mysql-tables.ts';
import { checkStatements } from './preflight.ts';
import * as facts from './server-facts.ts';
import { readSessionChanges, readSettings } from './server-settings.ts';
import { readTableKeys } from './table-keys.ts';

/** Locks that survive a ROLLBACK: the words that take one, and the statement that releases it. */
const LOCKS: [taken: RegExp, release: string][] = [
  [/^LOCK TABLES?\b|^FLUSH .*\b(READ LOCK|FOR EXPORT)\b/, 'UNLOCK TABLES'],
  [/\bGET_LOCK\b/, 'DO RELEASE_ALL_LOCKS()'],
];

const connectionOf = (admin: Admin): SqlConnection => ({
  ...tablesOf(admin),
  ...controlOf(admin),
  ...mysqlCatalog(admin),
  serverInfo: () => facts.readServerInfo(admin),
  async checkRoom(needs) {
    const limits = await facts.readLimits(admin);
    for (const { variant, connections } of needs) checkRoom(admin.target, variant, connections, limits);
    const found = await facts.readServerFacts(admin, limits);
    const { target } = admin;
    const isShared = isPooled(target) && !needs.some(({ variant }) => isPinned({ target, variant }));
    return isShared ? { ...found, connections: null, statements: null } : found;
  },
  checkStatements: (variant) => checkStatements(admin, variant),
  examiner: (program) => examinerOf(admin, program),
  tableKeys: (table) => readTableKeys(admin, table),
  digests: (seenWithin) => readDigests(admin, seenWithin),
  version: () => facts.readVersion(admin),
  settings: () => readSettings(admin),
  sessionChanges: (statements) => readSessionChanges(admin, statements),
  status: () => facts.readStatus(admin),
  metadataLockWaits: () => facts.readMetadataLockWaits(admin),
  async firstRow(doing, sql) {
    await makeReadOnly(admin);
    await admin.query(doing, 'SET sql_select_limit = 1');
    return (await admin.query(doing, sql, LONG))[0];
  },
  makeReadOnly: () => makeReadOnly(admin),
  async createHeartbeat(mark) {
    const doing = `create table ${mark.table}`;
    await admin.query(
      doing,
      `CREATE TABLE IF NOT EXISTS ${mark.table} (id INT PRIMARY KEY, beat BIGINT NOT NULL) ENGINE = InnoDB COMMENT = ${markLiteral(mark)}`,
    );
    await admin.query(doing, `INSERT IGNORE INTO ${mark.table} VALUES (1, 0)`);
  },
  process: () => facts.readProcess(admin),
});

const serverAt = (endpoint: Endpoint): SqlServer => ({
  target: endpoint.target,
  sources: {
    settings: 'SHOW GLOBAL VARIABLES',
    sessionChanges: 'SHOW SESSION VARIABLES',
    status: 'SHOW GLOBAL STATUS',
  },
  withConnection: (signal, use, options) =>
    withAdmin(endpoint, signal, (admin) => use(connectionOf(admin)), options),
});

function check(endpoint: Endpoint, signal: AbortSignal): ReturnType<Protocol['check']> {
  const look = (databaseExists: boolean) => async (admin: Admin) => ({
    ...(await facts.readServerInfo(admin)),
    databaseExists,
    rights: await facts.readRights(admin),
    limits: await facts.readLimits(admin),
  });
  return withAdmin(endpoint, signal, look(true)).catch((error) => {
    if (isUnknownDatabase(error)) return withAdmin(endpoint, signal, look(false), { withoutDatabase: true });
    throw error;
  });
}

export const mysql: Protocol<MysqlTarget> = {
  createDriver: (access, program, kind) => createMysqlDriver(endpointsOf(access), program, kind),
  // Even a first statement can leave a transaction open (a CALL, or any under autocommit = 0), and the
  // next BEGIN or COMMIT would commit its half.
  undoOf({ steps }) {
    const texts = steps.flatMap(({ sql }) => sql.map((text) => keywordsOf(text).join(' ')));
    const held = LOCKS.filter(([taken]) => texts.some((words) => taken.test(words)));
    return ['ROLLBACK', ...held.map(([, release]) => release)];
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
