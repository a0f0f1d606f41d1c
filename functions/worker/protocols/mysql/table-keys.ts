// The unique and foreign keys of the tables that a workload inserts into.

import { groupBy } from '../../../../shared/base/group-by.ts';
import { foldName } from '../../../../shared/base/sql/code.ts';
import { quoteName } from '../../../../shared/base/sql/rename.ts';
import type { KeyColumn, TableKeys } from '../../../../shared/workloads/custom/fresh-keys.ts';
import type { Admin, Row } from './admin.ts';

const INTEGER_BYTES: Record<string, number> = { tinyint: 1, smallint: 2, mediumint: 3, int: 4, bigint: 8 };
/** Counting is exact below 2^53. Ids that large are made from a clock, and leave this range free. */
const HIGHEST = 8e15;

async function keyColumn(admin: Admin, table: string, column: Row): Promise<KeyColumn[]> {
  const [name, type] = [foldName(String(column.name)), String(column.type).toLowerCase()];
  const bytes = INTEGER_BYTES[type];
  if (/auto_increment/i.test(String(column.extra)))
    return [{ name, kind: 'auto', above: 0, length: bytes ?? 8 }];
  // From the clock, so that a later job makes other texts.
  if (/char|binary|text|blob|uuid/.test(type))
    return [{ name, kind: 'text', above: 1000 * Date.now(), length: Number(column.length ?? 36) }];
  if (!bytes) return [];
  const [found] = await admin.query(
    `find the highest ${name} in table ${table}`,
    `SELECT MAX(${quoteName(name)}) AS highest FROM ${quoteName(table)} WHERE ${quoteName(name)} < ${HIGHEST}`,
  );
  return [{ name, kind: 'integer', above: Number(found?.highest ?? 0), length: bytes }];
}

export async function readTableKeys(admin: Admin, table: string): Promise<TableKeys> {
  const read = (fields: string, view: string, rest: string): Promise<Row[]> =>
    admin.query(
      `read the keys of table ${table}`,
      `SELECT column_name AS name, ${fields} FROM information_schema.${view} WHERE table_schema = DATABASE() AND table_name = ? ${rest}`,
      { values: [table] },
    );
  const nameIn = ({ name }: Row): string => foldName(String(name));
  const columns = await read(
    'data_type AS type, character_maximum_length AS length, extra AS extra',
    'columns',
    'ORDER BY ordinal_position',
  );
  const indexed = await read(
    'index_name AS index_name',
    'statistics',
    'AND non_unique = 0 ORDER BY seq_in_index',
  );
  const references = await read(
    "CONCAT(referenced_table_name, '.', referenced_column_name) AS parent",
    'key_column_usage',
    'AND referenced_table_name IS NOT NULL',
  );
  const keyColumns: KeyColumn[] = [];
  for (const column of columns.filter((some) => indexed.map(nameIn).includes(nameIn(some))))
    keyColumns.push(...(await keyColumn(admin, table, column)));
  return {
    table: foldName(table),
    columns: columns.filter(({ extra }) => !/invisible/i.test(String(extra))).map(nameIn),
    uniqueKeys: groupBy(indexed, (row) => String(row.index_name)).map((key) => key.map(nameIn)),
    keyColumns,
    references: references.map((row) => ({ column: nameIn(row), parent: foldName(String(row.parent)) })),
  };
}
