import { postgresString } from '../../../../shared/base/sql/dialects.ts';
import { respelt } from '../../../../shared/base/sql/postgres-spelling.ts';
import type { Catalog } from '../../guards/catalog.ts';
import type { Admin, Row } from './admin.ts';

const listOf = (names: string[]): string => names.map(postgresString).join(', ');

const placed = ({ name, schema, is_visible, body }: Row) => ({
  name: name ?? '',
  database: schema ?? '',
  isVisible: is_visible === 't',
  body: body ? respelt(body) : null,
});

export const postgresCatalog = (admin: Admin): Catalog => ({
  async relationsNamed(names) {
    const rows = await admin.query(
      'list its tables',
      `SELECT c.relname AS name, nspname AS schema, pg_table_is_visible(c.oid) AS is_visible, t.relname AS own_table,
         obj_description(t.oid, 'pg_class') AS comment,
         CASE WHEN c.relkind = 'v' AND nspname NOT IN ('pg_catalog', 'information_schema') THEN pg_get_viewdef(c.oid) END AS body
       FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_index i ON i.indexrelid = c.oid
       JOIN pg_class t ON t.oid = coalesce(i.indrelid, c.oid)
       WHERE c.relpersistence <> 't' AND lower(c.relname) IN (${listOf(names)})`,
    );
    return rows.map((row) => ({ ...placed(row), table: row.own_table ?? '', comment: row.comment ?? '' }));
  },

  async routinesNamed(names) {
    // A body in standard SQL is kept only in parsed form.
    const rows = await admin.query(
      'list its routines',
      `SELECT proname AS name, nspname AS schema, pg_function_is_visible(p.oid) AS is_visible, provolatile <> 'v' AS only_reads,
         CASE WHEN lanname IN ('sql', 'plpgsql') AND nspname <> 'pg_catalog' THEN
           coalesce(nullif(prosrc, ''), substring(pg_get_functiondef(p.oid) FROM E'\\n((?:BEGIN ATOMIC|RETURN ).*)'))
         END AS body
       FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
       WHERE lower(proname) IN (${listOf(names)})`,
    );
    return rows.map((row) => ({ ...placed(row), onlyReads: row.only_reads === 't', isStoppable: false }));
  },
});
