// The objects that a setup's or an action's statements name, in whichever schema.

import { digest } from '../../../../shared/base/digest.ts';
import { groupBy } from '../../../../shared/base/group-by.ts';
import { postgresString } from '../../../../shared/base/sql/dialects.ts';
import { recordOf } from '../../../../shared/base/sql/table-structure.ts';
import type { Schema } from '../../../../shared/store/way-back-store.ts';
import { namesIn, qualified } from '../../setups/schema.ts';
import type { SearchPath } from '../../setups/server-control.ts';
import type { Admin, Row } from './admin.ts';
import { readParts } from './catalog.ts';

export const textArray = (items: Iterable<string>): string =>
  `ARRAY[${[...items].map(postgresString).join(', ')}]::text[]`;

interface Path {
  setting: string;
  schemas: string[];
}

async function currentPath(admin: Admin): Promise<Path> {
  const [row] = await admin.query(
    'read its search path',
    "SELECT current_setting('search_path') AS setting, to_json(current_schemas(false)) AS schemas",
  );
  return { setting: row?.setting ?? '', schemas: JSON.parse(row?.schemas ?? '[]') };
}

const firstPaths = new WeakMap<Admin, Path>();

/** The one that the session had before any of the user's statements. */
export async function firstPath(admin: Admin): Promise<Path> {
  const path = firstPaths.get(admin) ?? (await currentPath(admin));
  firstPaths.set(admin, path);
  return path;
}

export const readSearchPath = async (admin: Admin): Promise<SearchPath> => ({
  home: (await firstPath(admin)).schemas[0] ?? '',
  path: (await currentPath(admin)).schemas,
});

export async function restoreSearchPath(admin: Admin): Promise<void> {
  await setPath(admin, await currentPath(admin), await firstPath(admin));
}

async function setPath(admin: Admin, from: Path, to: Path): Promise<void> {
  if (from.setting === to.setting) return;
  const sql = `SELECT set_config('search_path', ${postgresString(to.setting)}, false)`;
  await admin.query('set its search path', sql);
}

/** Each gives `namespace` and `name`. The body is worked out only for the rows that are wanted, since that takes locks. */
export const relations = (kinds: string, fields: string): string =>
  `SELECT relnamespace AS namespace, relname AS name, ${fields} FROM pg_class c WHERE relkind IN (${kinds})`;
export const TABLES = relations("'r', 'p', 'm'", 'c.oid, c.oid::regclass AS quoted');
const OTHER_OBJECTS = {
  // DROP INDEX names no table.
  index: relations("'i', 'I'", 'pg_get_indexdef(c.oid) AS body'),
  view: relations("'v'", 'pg_get_viewdef(c.oid) AS body'),
  sequence: relations("'S'", "'' AS body"),
  trigger:
    'SELECT relnamespace AS namespace, tgname AS name, pg_get_triggerdef(t.oid) AS body FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid WHERE NOT tgisinternal',
  policy:
    "SELECT relnamespace AS namespace, polname AS name, concat_ws(' ', relname, pg_get_expr(polqual, polrelid)) AS body FROM pg_policy JOIN pg_class c ON c.oid = polrelid",
  routine: 'SELECT pronamespace AS namespace, proname AS name, prosrc AS body FROM pg_proc',
  type: "SELECT typnamespace AS namespace, typname AS name, '' AS body FROM pg_type WHERE typtype IN ('e', 'd', 'r')",
  statistics:
    'SELECT stxnamespace AS namespace, stxname AS name, pg_get_statisticsobjdef(oid) AS body FROM pg_statistic_ext',
};
/** They are in no schema. */
const DATABASE_OBJECTS = {
  extension: 'SELECT extname AS name, extversion AS body FROM pg_extension',
  schema: "SELECT nspname AS name, '' AS body FROM pg_namespace WHERE nspname <> 'public'",
};

/** The rows of a catalog query whose names stand in these statements, in a schema that does too or is on the path. */
export async function named(admin: Admin, statements: string[], select: string): Promise<Row[]> {
  const [names, { schemas }] = [textArray(namesIn(statements)), await firstPath(admin)];
  return admin.query(
    'read its schema',
    `SELECT nspname AS schema, o.* FROM (${select}) o JOIN pg_namespace n ON n.oid = o.namespace
     WHERE lower(o.name) = ANY (${names}) AND nspname NOT IN ('pg_catalog', 'information_schema')
     AND (lower(nspname) = ANY (${names}) OR nspname = ANY (${textArray(schemas)}))`,
  );
}

async function readObjects(admin: Admin, statements: string[], home: string): Promise<Schema> {
  const schema: Schema = {};
  for (const tables of groupBy(await named(admin, statements, TABLES), (row) => String(row.schema))) {
    const [where, names] = [String(tables[0].schema), tables.map(({ name }) => String(name))];
    for (const [name, parts] of await readParts(admin, names, where))
      schema[`table ${qualified(home, where, name)}`] = recordOf(parts, Infinity);
  }
  const nameIn = (row: Row): string => qualified(home, String(row.schema), String(row.name));
  // Overloaded functions share a name, as may the triggers of two tables.
  for (const [kind, select] of Object.entries(OTHER_OBJECTS))
    for (const alike of groupBy(await named(admin, statements, select), nameIn)) {
      const bodies = alike.map(({ body }) => body).sort();
      schema[`${kind} ${nameIn(alike[0])}`] = digest(bodies.join('\n'));
    }
  for (const [kind, select] of Object.entries(DATABASE_OBJECTS)) {
    const sql = `SELECT * FROM (${select}) o WHERE lower(name) = ANY (${textArray(namesIn(statements))})`;
    for (const { name, body } of await admin.query('read its schema', sql))
      schema[`${kind} ${name}`] = digest(body);
  }
  return schema;
}

/** The server spells definitions by the search path, so they are always read under the same one. */
export async function readSchema(admin: Admin, statements: string[]): Promise<Schema> {
  const [first, current] = [await firstPath(admin), await currentPath(admin)];
  await setPath(admin, current, first);
  const schema = await readObjects(admin, statements, first.schemas[0] ?? '');
  await setPath(admin, first, current);
  return schema;
}
