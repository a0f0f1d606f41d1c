// MySQL's statements for making, marking and indexing a dataset's tables.

import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../../../../shared/base/digest.ts';
import { failed } from '../../../../shared/base/errors.ts';
import { codeOf } from '../../../../shared/base/sql/code.ts';
import { readRoutine } from '../../../../shared/base/sql/compound.ts';
import { addTableOption, engineOf, hasAutoIncrement } from '../../../../shared/base/sql/create-table.ts';
import { quoteName } from '../../../../shared/base/sql/rename.ts';
import {
  LONG,
  type Mark,
  markLiteral,
  OutOfTime,
  type Tables,
  type TimeLimit,
} from '../../datasets/tables.ts';
import { type Admin, killAbandoned } from './admin.ts';
import { readAttachments, readForeignKeys } from './attachments.ts';
import { type DriverError, explainQueryError } from './explain.ts';
import { loaderFor } from './insert.ts';
import { readChanges, readStructure } from './table-structure.ts';

const commentOf = (mark: Mark): string => `COMMENT = ${markLiteral(mark)}`;

/** The errors of a drop from under a foreign key. */
const IS_REFERENCED = [1217, 1451, 3730];

/** With its checks on, the server also guards the foreign keys that this account cannot see. */
async function dropTable(admin: Admin, name: string): Promise<void> {
  const [doing, sql, options] = [
    `drop table ${name}`,
    `DROP TABLE ${quoteName(name)}`,
    { timeoutMs: 600_000 },
  ];
  await admin.tryQuery('SET foreign_key_checks = 1');
  const isDropped = await admin.raw(sql, options).then(
    () => true,
    (error: DriverError) => {
      if (IS_REFERENCED.includes(error.errno ?? 0)) return false;
      throw explainQueryError(error, admin.target, doing);
    },
  );
  await admin.tryQuery('SET foreign_key_checks = 0');
  if (isDropped) return;
  // Those that it can see were found to be of dbswarm's own tables.
  if (!(await readForeignKeys(admin)).some(({ table, owner }) => table === name && owner !== name))
    throw failed(
      'user_additions',
      `Table ${name} on ${admin.target.name} was left untouched, because a foreign key that this account cannot see depends on it. Remove that yourself, or choose another database.`,
    );
  await admin.query(doing, sql, options);
}

export const tablesOf = (admin: Admin): Tables => ({
  target: admin.target,
  query: (doing, sql, options) => admin.query(doing, sql, options),
  quote: quoteName,
  async createDatabase() {
    const { database } = admin.target;
    await admin.query(`create database ${database}`, `CREATE DATABASE IF NOT EXISTS ${quoteName(database)}`);
  },
  async list() {
    const rows = await admin.query(
      'list its tables',
      'SELECT table_name AS name, table_comment AS comment FROM information_schema.tables WHERE table_schema = DATABASE()',
    );
    return {
      found: rows.map(({ name, comment }) => ({ name: String(name), comment: String(comment) })),
      foldsCase: (await admin.number('GLOBAL VARIABLES', 'lower_case_table_names')) > 0,
    };
  },
  async beginChanges() {
    await admin.tryQuery('SET lock_wait_timeout = 30, foreign_key_checks = 0, sql_safe_updates = 0');
  },
  async create({ name, create }, mark, listMark) {
    const list = `CREATE TABLE ${listMark.table} (chunk INT NOT NULL PRIMARY KEY) ENGINE = InnoDB`;
    await admin.query(`create table ${name}`, `${list} ${commentOf(listMark)}`);
    await admin.query(`create table ${name}`, addTableOption(create, commentOf(mark)));
  },
  drop: (name) => dropTable(admin, name),
  async setMark(mark, name) {
    await admin.query(`alter table ${name}`, `ALTER TABLE ${quoteName(name)} ${commentOf(mark)}`);
  },
  loader: (table, mayPrepare) => loaderFor(admin, table, mayPrepare),
  async indexNames({ name }) {
    const rows = await admin.query(`list the indexes of ${name}`, `SHOW INDEX FROM ${quoteName(name)}`);
    return rows.map((row) => row.Key_name);
  },
  async addIndexes({ name }, indexes) {
    const added = indexes.map((index) => `ADD INDEX ${quoteName(index.name)} (${index.columns})`);
    await admin.query(`index ${name}`, `ALTER TABLE ${quoteName(name)} ${added.join(', ')}`, LONG);
  },
  async triggerNames({ name }) {
    const rows = await admin.query(
      `list the triggers of ${name}`,
      'SELECT trigger_name AS name FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND event_object_table = ?',
      { values: [name] },
    );
    return rows.map((row) => String(row.name));
  },
  async dropTrigger(_, name) {
    await admin.query(`drop trigger ${name}`, `DROP TRIGGER ${quoteName(name)}`);
  },
  async listProcedures() {
    // A proxy may not offer the list. Creating a procedure then fails if its name is taken.
    const rows = await admin.tryQuery(
      "SELECT routine_name AS name, routine_comment AS comment FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_type = 'PROCEDURE'",
    );
    return (rows ?? []).map(({ name, comment }) => ({ name: String(name), comment: String(comment) }));
  },
  async dropProcedure(name) {
    await admin.query(`drop procedure ${name}`, `DROP PROCEDURE IF EXISTS ${quoteName(name)}`);
  },
  async createProcedure({ name, create }, mark) {
    const at = readRoutine(codeOf(create))?.end;
    await admin.query(
      `create procedure ${name}`,
      `${create.slice(0, at)} COMMENT ${markLiteral(mark)} ${create.slice(at)}`,
    );
  },
  // These engines also need a count most: their chunks do not commit with the chunk list.
  countsAtOnce: ({ create }) => ['MYISAM', 'ARIA', 'MEMORY', 'HEAP'].includes(engineOf(create) ?? ''),
  async markWhole({ name, create }, mark) {
    // Otherwise the next trial would be planned on the statistics of another table.
    await admin.tryQuery(`ANALYZE TABLE ${quoteName(name)}`, LONG);
    const rewind = mark.state === 'grown' && hasAutoIncrement(create) ? 'AUTO_INCREMENT = 1, ' : '';
    // A trim keeps the record, or it would vouch for what was altered since the load.
    const structure = mark.state === 'grown' ? mark.structure : await readStructure(admin, name);
    const comment = commentOf({ ...mark, state: 'whole', structure });
    await admin.query(`mark ${name} as whole`, `ALTER TABLE ${quoteName(name)} ${rewind}${comment}`, LONG);
  },
  changesTo: (loaded, declared) => readChanges(admin, loaded, declared),
  attachments: (tables) => readAttachments(admin, tables),
  async awaitWriters(name) {
    // A proxy may have no table locks.
    if (await admin.tryQuery(`LOCK TABLES ${quoteName(name)} READ`))
      await admin.query(`unlock ${name}`, 'UNLOCK TABLES');
  },
  withLock: (subject, timeLimit, work) => withLock(admin, subject, timeLimit, work),
});

async function withLock(
  admin: Admin,
  subject: string,
  timeLimit: TimeLimit,
  work: () => Promise<void>,
): Promise<void> {
  const lock = `'dbswarm-${digest([admin.target.database, subject], 32)}'`;
  for (;;) {
    // A proxy may have no locks. The work then simply runs.
    const [row] =
      (await admin.tryQuery(`SELECT GET_LOCK(${lock}, 0) AS got, IS_USED_LOCK(${lock}) AS holder`)) ?? [];
    if (!row || row.got === 1) break;
    if (Date.now() > timeLimit.deadlineMs) throw new OutOfTime();
    await sleep(250, undefined, { signal: timeLimit.signal }).catch(async (error) => {
      if (admin.identity && row.holder)
        await killAbandoned(admin.endpoint, [{ ...admin.identity, id: Number(row.holder) }]);
      throw error;
    });
  }

  let isLeftRunning = false;
  const leave = (): void => {
    isLeftRunning = true;
    // With no identity, closing the connection does not end its statement.
    admin.identity = undefined;
    admin.link.socket.destroy();
  };
  const timer = setTimeout(
    leave,
    Math.min(Math.max(timeLimit.deadlineMs - Date.now(), 1000), 2 * LONG.timeoutMs),
  );
  try {
    await work();
    await admin.tryQuery(`DO RELEASE_LOCK(${lock})`);
  } catch (error) {
    throw isLeftRunning ? new OutOfTime() : error;
  } finally {
    clearTimeout(timer);
  }
}
