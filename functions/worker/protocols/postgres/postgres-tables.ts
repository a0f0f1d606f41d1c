// PostgreSQL's statements for making, marking and indexing a dataset's tables.

import { postgresString } from '../../../../shared/base/sql/dialects.ts';
import { doubleQuoted } from '../../../../shared/base/sql/rename.ts';
import { changesSince, type Part, recordOf } from '../../../../shared/base/sql/table-structure.ts';
import type { DatasetTable } from '../../../../shared/workloads/datasets.ts';
import {
  LONG,
  type Mark,
  markLiteral,
  parseMark,
  type Tables,
  takeInventory,
} from '../../datasets/tables.ts';
import type { Admin, Row } from './admin.ts';
import { readAttachments } from './attachments.ts';
import { IS_IN_REACH, oidOf, readParts } from './catalog.ts';
import { loaderFor } from './copy.ts';
import { notedForeignKeys, noteForeignKeys, restoring, suspending } from './foreign-keys.ts';
import { lockKeyOf, withLock } from './locks.ts';
import { sharesSessions } from './pooler.ts';

/** A comment has no limit, and every inventory reads them all. */
const MAX_RECORD_LENGTH = 8000;

export const marking = (mark: Mark, table = mark.table): string =>
  `COMMENT ON TABLE ${doubleQuoted(table)} IS ${markLiteral(mark)}`;

/** A time limit of the account's is meant for its application, and not for building an index. */
export async function limitWaits(admin: Admin, seconds: number): Promise<void> {
  if (!(await sharesSessions(admin)))
    await admin.tryQuery([`SET lock_timeout = '${seconds}s'`, 'SET statement_timeout = 0']);
}

const names = (rows: Row[]): string[] => rows.map(({ name }) => String(name));
const commented = (rows: Row[]): { name: string; comment: string }[] =>
  rows.map(({ name, comment }) => ({ name: String(name), comment: comment ?? '' }));

/** Without the foreign keys that come and go with a load. */
async function structuresOf(admin: Admin, tables: string[]): Promise<Part[][]> {
  const [parts, noted] = [await readParts(admin, tables), await notedForeignKeys(admin)];
  return tables.map((table) =>
    (parts.get(table) ?? []).filter(
      ({ name, isForeignKey }) =>
        !(isForeignKey && noted.some((key) => key.table === table && key.name === name)),
    ),
  );
}

/** The rows came with their ids, which moved no sequence. After a trim, it goes back. */
async function setSequences(admin: Admin, table: string): Promise<void> {
  const doing = `set the sequences of ${table}`;
  const columns = await admin.query(
    doing,
    `SELECT attname, pg_get_serial_sequence(attrelid::regclass::text, attname) AS counter FROM pg_attribute WHERE attrelid = ${oidOf(table)} AND attnum > 0 AND NOT attisdropped`,
  );
  for (const { attname, counter } of columns) {
    if (!counter) continue;
    const sequence = `${postgresString(counter)}::regclass`;
    await admin.query(
      doing,
      `SELECT setval(seqrelid, greatest((SELECT max(${doubleQuoted(String(attname))}) + 1 FROM ${doubleQuoted(table)}), seqstart), false) FROM pg_sequence WHERE seqrelid = ${sequence} AND seqincrement > 0`,
      LONG,
    );
  }
}

async function markWhole(
  admin: Admin,
  { name }: DatasetTable,
  mark: Mark,
  dataset: DatasetTable[],
): Promise<void> {
  const doing = `mark ${name} as whole`;
  await setSequences(admin, name);
  // Otherwise the next trial would set the hint bits, run without statistics, and set off autovacuum.
  await admin.query(`vacuum ${name}`, `VACUUM (FREEZE, ANALYZE) ${doubleQuoted(name)}`, LONG);
  // A trim keeps the record, or it would vouch for what was altered since the load.
  const [parts = []] = mark.state === 'grown' ? [] : await structuresOf(admin, [name]);
  const structure = mark.state === 'grown' ? mark.structure : recordOf(parts, MAX_RECORD_LENGTH);
  const comment = marking({ ...mark, state: 'whole', structure }, name);
  if ((await notedForeignKeys(admin)).length === 0) {
    await admin.query(doing, comment, LONG);
    return;
  }
  // One worker at a time, so that the later of two sees that both ends of a key are whole.
  const begin = [
    'BEGIN ISOLATION LEVEL READ COMMITTED',
    `SELECT pg_advisory_xact_lock(${lockKeyOf('foreign keys')})`,
  ];
  await admin.query(doing, [...begin, comment], LONG);
  const inventory = await takeInventory(tablesOf(admin));
  const isReady = (table: string, isParent: boolean): boolean =>
    dataset.some((own) => own.name === table)
      ? inventory.find(table)?.mark?.state === 'whole'
      : isParent && inventory.find(table) !== undefined;
  await admin.query(doing, [...(await restoring(admin, isReady)), 'COMMIT'], LONG);
}

const routinesNamed = (name: string): string =>
  `pg_proc p WHERE proname = ${postgresString(name)} AND pg_function_is_visible(p.oid) AND pronamespace <> 'pg_catalog'::regnamespace`;

/** The triggers of dbswarm's tables that call it go too, and are made again. Any other keeps it from being dropped. */
async function dropProcedure(admin: Admin, name: string): Promise<void> {
  const doing = `drop procedure ${name}`;
  const callers = await admin.query(
    doing,
    `SELECT tgname, relname, obj_description(c.oid, 'pg_class') AS mark FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid WHERE ${IS_IN_REACH} AND tgfoid IN (SELECT p.oid FROM ${routinesNamed(name)})`,
  );
  const drops = callers
    .filter(({ relname, mark }) => parseMark(String(relname), mark ?? ''))
    .map(
      ({ tgname, relname }) =>
        `DROP TRIGGER ${doubleQuoted(String(tgname))} ON ${doubleQuoted(String(relname))}`,
    );
  // Where the name is overloaded, the server refuses to choose.
  await admin.query(doing, [...drops, `DROP ROUTINE IF EXISTS ${doubleQuoted(name)}`]);
}

export const tablesOf = (admin: Admin): Tables => ({
  target: admin.target,
  query: (doing, sql, options) => admin.query(doing, sql, options),
  quote: doubleQuoted,
  async createDatabase() {
    const { database } = admin.target;
    // Another worker may have made it since.
    const exists = async (): Promise<boolean> =>
      (
        await admin.query(
          'list its databases',
          `SELECT FROM pg_database WHERE datname = ${postgresString(database)}`,
        )
      ).length > 0;
    await admin
      .query(`create database ${database}`, `CREATE DATABASE ${doubleQuoted(database)}`)
      .catch(async (error) => {
        if (!(await exists())) throw error;
      });
  },
  async list() {
    const rows = await admin.query(
      'list its tables',
      `SELECT relname AS name, CASE WHEN relkind IN ('r', 'p') THEN obj_description(c.oid, 'pg_class') END AS comment FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND ${IS_IN_REACH}`,
    );
    return { found: commented(rows), foldsCase: false };
  },
  beginChanges: () => limitWaits(admin, 30),
  async create({ name, create }, mark, listMark) {
    const doing = `create table ${name}`;
    const list = `CREATE TABLE ${listMark.table} (chunk integer PRIMARY KEY)`;
    await admin.query(doing, ['BEGIN', list, marking(listMark), create, marking(mark)]);
    await noteForeignKeys(admin, name);
    await admin.query(doing, [...(await suspending(admin, name)), 'COMMIT']);
  },
  async drop(name) {
    // Without CASCADE, which would take a user's views and foreign keys along.
    const statements = [...(await suspending(admin, name)), `DROP TABLE ${doubleQuoted(name)}`];
    await admin.query(`drop table ${name}`, statements, { timeoutMs: 600_000 });
  },
  async suspendForeignKeys({ name }) {
    await admin.query(`suspend the foreign keys of ${name}`, await suspending(admin, name));
  },
  async setMark(mark, name) {
    await admin.query(`mark table ${name}`, marking(mark, name));
  },
  loader: (table) => loaderFor(admin, table),
  indexNames: async ({ name }) =>
    names(
      await admin.query(
        `list the indexes of ${name}`,
        `SELECT relname AS name FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = ${oidOf(name)}`,
      ),
    ),
  async addIndexes({ name }, indexes) {
    for (const index of indexes)
      await admin.query(
        `index ${name}`,
        `CREATE INDEX ${doubleQuoted(index.name)} ON ${doubleQuoted(name)} (${index.columns})`,
        LONG,
      );
  },
  triggerNames: async ({ name }) =>
    names(
      await admin.query(
        `list the triggers of ${name}`,
        `SELECT tgname AS name FROM pg_trigger WHERE tgrelid = ${oidOf(name)}`,
      ),
    ),
  async dropTrigger(table, name) {
    await admin.query(
      `drop trigger ${name}`,
      `DROP TRIGGER ${doubleQuoted(name)} ON ${doubleQuoted(table.name)}`,
    );
  },
  listProcedures: async () =>
    commented(
      await admin.query(
        'list its procedures',
        "SELECT proname AS name, obj_description(oid, 'pg_proc') AS comment FROM pg_proc WHERE pronamespace <> 'pg_catalog'::regnamespace AND pg_function_is_visible(oid) ORDER BY 2 NULLS FIRST",
      ),
    ),
  dropProcedure: (name) => dropProcedure(admin, name),
  async createProcedure({ name, create }, mark) {
    await admin.query(`create procedure ${name}`, [
      create,
      `COMMENT ON ROUTINE ${doubleQuoted(name)} IS ${markLiteral(mark)}`,
    ]);
  },
  countsAtOnce: () => false,
  markWhole: (table, mark, dataset) => markWhole(admin, table, mark, dataset),
  async changesTo(loaded) {
    const structures = await structuresOf(
      admin,
      loaded.map(({ table }) => table),
    );
    return loaded.map(({ mark }, at) =>
      mark.structure ? changesSince(mark.structure, structures[at] ?? []) : [],
    );
  },
  attachments: (tables) => readAttachments(admin, tables),
  async awaitWriters(name) {
    await admin.query(`lock ${name}`, ['BEGIN', `LOCK TABLE ${doubleQuoted(name)} IN SHARE MODE`, 'COMMIT']);
  },
  withLock: (subject, timeLimit, work) => withLock(admin, subject, timeLimit, work),
});
