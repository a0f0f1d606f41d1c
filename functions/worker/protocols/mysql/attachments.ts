// The triggers, foreign keys and views that hang on tables, in every database that the account can see.

import { quoteName } from '../../../../shared/base/sql/rename.ts';
import { type Attachment, LONG } from '../../datasets/tables.ts';
import type { Admin, Row } from './admin.ts';

const FOREIGN_KEYS = `SELECT referenced_table_name AS parent, constraint_schema AS child_schema, table_name AS child,
  constraint_name AS name, CONCAT(update_rule, delete_rule) REGEXP 'CASCADE|SET' AS cascades
  FROM information_schema.referential_constraints WHERE unique_constraint_schema = DATABASE()`;

/** With PROCESS, InnoDB also lists the keys of tables on which the account has no right. The low bits of `type` are the actions. */
const innodbKeys = (view: string): string =>
  `SELECT SUBSTRING_INDEX(ref_name, '/', -1) AS parent, SUBSTRING_INDEX(for_name, '/', 1) AS child_schema,
  SUBSTRING_INDEX(for_name, '/', -1) AS child, SUBSTRING_INDEX(id, '/', -1) AS name, type & 15 AS cascades
  FROM information_schema.${view} WHERE SUBSTRING_INDEX(ref_name, '/', 1) = DATABASE() AND SUBSTRING_INDEX(for_name, '/', 1) <> DATABASE()`;

/** A proxy may offer none of these lists. */
const rowsOrNone = async (admin: Admin, sql: string): Promise<Row[]> =>
  (await admin.tryQuery(sql, LONG)) ?? [];

export async function readForeignKeys(admin: Admin): Promise<Attachment[]> {
  const rows = [
    ...(await rowsOrNone(admin, FOREIGN_KEYS)),
    ...((await admin.tryQuery(innodbKeys('innodb_sys_foreign'))) ??
      (await rowsOrNone(admin, innodbKeys('innodb_foreign')))),
  ];
  const [{ here } = {}] = await rowsOrNone(admin, 'SELECT DATABASE() AS here');
  const keys = rows.map(
    ({ parent, child_schema: schema, child, name, cascades }): Attachment => ({
      table: String(parent),
      kind: Number(cascades) ? 'cascade' : 'reference',
      name: `foreign key ${name} of ${schema}.${child}`,
      owner: schema === here ? String(child) : undefined,
    }),
  );
  return [...new Map(keys.map((key) => [key.name, key])).values()];
}

export async function readAttachments(admin: Admin, tables: string[]): Promise<Attachment[]> {
  const triggers = await rowsOrNone(
    admin,
    'SELECT event_object_table AS owner, trigger_name AS name FROM information_schema.triggers WHERE event_object_schema = DATABASE()',
  );
  // The server stores a view with every table's database spelt out.
  const views = await rowsOrNone(
    admin,
    "SELECT CONCAT(table_schema, '.', table_name) AS name, view_definition AS body, DATABASE() AS here FROM information_schema.views WHERE table_schema <> 'sys' AND view_definition <> ''",
  );
  return [
    ...triggers.map(
      ({ owner, name }): Attachment => ({ table: String(owner), kind: 'trigger', name: String(name) }),
    ),
    ...(await readForeignKeys(admin)),
    ...views.flatMap(({ name, body, here }) =>
      tables
        .filter((table) => String(body).includes(`${quoteName(String(here))}.${quoteName(table)}`))
        .map((table): Attachment => ({ table, kind: 'dependent', name: `view ${name}` })),
    ),
  ];
}
