// The triggers, foreign keys, views and other objects that hang on tables, in every schema.

import type { Attachment } from '../../datasets/tables.ts';
import type { Admin } from './admin.ts';
import { oidOf } from './catalog.ts';

const KINDS = [
  "SELECT 'trigger' AS kind, tgname::text AS name, 0::oid AS owner FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal",
  // A rule acts as a trigger does.
  "SELECT 'trigger', rulename, 0 FROM pg_rewrite WHERE ev_class = t.oid",
  `SELECT CASE WHEN confdeltype IN ('a', 'r') AND confupdtype IN ('a', 'r') THEN 'reference' ELSE 'cascade' END,
    format('foreign key %s of %s', conname, conrelid::regclass), conrelid FROM pg_constraint WHERE confrelid = t.oid AND conparentid = 0`,
  // A write to a table reaches its partitions and heirs, and a partition is dropped with it.
  "SELECT 'cascade', format('child table %s', inhrelid::regclass), inhrelid FROM pg_inherits WHERE inhparent = t.oid",
  `SELECT DISTINCT 'dependent', pg_describe_object('pg_class'::regclass, ev_class, 0), ev_class FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
    WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = t.oid AND ev_class <> t.oid`,
];

/** The server itself refuses to drop a table from under anything else, such as a function or a column of its type. */
export async function readAttachments(admin: Admin, tables: string[]): Promise<Attachment[]> {
  const rows = await admin.query(
    'list what depends on its tables',
    `SELECT t.relname, a.kind, a.name, (SELECT relname FROM pg_class o WHERE o.oid = a.owner AND pg_table_is_visible(o.oid)) AS owner
      FROM pg_class t, LATERAL (${KINDS.join(' UNION ALL ')}) a WHERE t.oid = ANY (ARRAY[${tables.map(oidOf).join(', ')}]::oid[]) ORDER BY 1, 3`,
  );
  return rows.map(({ relname, kind, name, owner }) => ({
    table: String(relname),
    kind: kind as Attachment['kind'],
    name: String(name),
    owner: owner ?? undefined,
  }));
}
