// The objects that a setup's or an action's statements name, in whichever database.

import { digest } from '../../../../shared/base/digest.ts';
import { foldName } from '../../../../shared/base/sql/code.ts';
import { quoteName } from '../../../../shared/base/sql/rename.ts';
import type { Schema } from '../../../../shared/store/way-back-store.ts';
import { namesIn, qualified } from '../../setups/schema.ts';
import type { SearchPath } from '../../setups/server-control.ts';
import type { Admin, Row } from './admin.ts';
import { readStructure } from './table-structure.ts';

const SERVERS_OWN = ['mysql', 'sys', 'information_schema', 'performance_schema'];

/** Each ends with the column that holds the database. */
const TABLES =
  "SELECT table_schema AS db, table_name AS name, data_length + index_length AS bytes FROM information_schema.tables WHERE table_type <> 'VIEW' AND table_schema";
const OTHER_OBJECTS = {
  view: 'SELECT table_schema AS db, table_name AS name, view_definition AS body FROM information_schema.views WHERE table_schema',
  trigger:
    'SELECT trigger_schema AS db, trigger_name AS name, action_statement AS body FROM information_schema.triggers WHERE trigger_schema',
  routine:
    'SELECT routine_schema AS db, routine_name AS name, routine_definition AS body FROM information_schema.routines WHERE routine_schema',
  event:
    'SELECT event_schema AS db, event_name AS name, event_definition AS body FROM information_schema.events WHERE event_schema',
};

/** Beside the target's own. */
async function namedDatabases(admin: Admin, names: Set<string>): Promise<string[]> {
  const rows = (await admin.tryQuery('SELECT schema_name AS name FROM information_schema.schemata')) ?? [];
  return rows
    .map(({ name }) => String(name))
    .filter((name) => names.has(foldName(name)) && ![admin.target.database, ...SERVERS_OWN].includes(name));
}

async function named(admin: Admin, names: Set<string>, others: string[], select: string): Promise<Row[]> {
  const rows: Row[] = [];
  // One at a time, or the server opens every database's tables.
  for (const database of [admin.target.database, ...others]) {
    const found = await admin.query('read its schema', `${select} = ?`, { values: [database] });
    rows.push(
      ...found
        .filter(({ name }) => names.has(foldName(String(name))))
        .map((row) => ({ ...row, db: database })),
    );
  }
  return rows;
}

/** `quoted` is with its database. */
export async function namedTables(
  admin: Admin,
  statements: string[],
): Promise<{ quoted: string; bytes: unknown }[]> {
  const names = namesIn(statements);
  return (await named(admin, names, await namedDatabases(admin, names), TABLES)).map(
    ({ db, name, bytes }) => ({
      quoted: `${quoteName(String(db))}.${quoteName(String(name))}`,
      bytes,
    }),
  );
}

export async function readSchema(admin: Admin, statements: string[]): Promise<Schema> {
  const names = namesIn(statements);
  const others = await namedDatabases(admin, names);
  const schema: Schema = Object.fromEntries(others.map((name) => [`schema ${name}`, '']));
  const nameIn = ({ db, name }: Row): string => qualified(admin.target.database, String(db), String(name));
  for (const row of await named(admin, names, others, TABLES))
    schema[`table ${nameIn(row)}`] =
      (await readStructure(admin, String(row.name), Infinity, String(row.db))) ?? '';
  for (const [kind, select] of Object.entries(OTHER_OBJECTS))
    for (const row of await named(admin, names, others, select))
      schema[`${kind} ${nameIn(row)}`] = digest(row.body);
  return schema;
}

export async function readSearchPath(admin: Admin): Promise<SearchPath> {
  const [row] = await admin.query('read its schema', 'SELECT DATABASE() AS name');
  return { home: admin.target.database, path: [String(row?.name)] };
}
