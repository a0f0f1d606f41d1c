import { quoteName } from '../../../../shared/base/sql/rename.ts';
import type { Catalog, Relation, StoredRoutine } from '../../guards/catalog.ts';
import type { Admin } from './admin.ts';

const textOrNull = (value: unknown): string | null => (value ? String(value) : null);

/** A statement opens every table that its functions might use before it runs, and a read-only transaction refuses one to write to. */
async function opensOnlyToRead(
  admin: Admin,
  { name, database }: Pick<StoredRoutine, 'name' | 'database'>,
): Promise<boolean> {
  const parameters = await admin.tryQuery(
    "SELECT 1 FROM information_schema.parameters WHERE specific_schema = ? AND specific_name = ? AND routine_type = 'FUNCTION' AND ordinal_position > 0",
    { values: [database, name] },
  );
  if (!parameters || !(await admin.tryQuery('START TRANSACTION READ ONLY'))) return false;
  const call = `${quoteName(database)}.${quoteName(name)}(${parameters.map(() => 'NULL').join()})`;
  const answer = await admin.tryQuery(`SELECT ${call} FROM DUAL WHERE FALSE`);
  await admin.query('end a transaction', 'ROLLBACK');
  return answer !== undefined;
}

/** An account sees whatever it may use, though not always its text. */
export const mysqlCatalog = (admin: Admin): Catalog => ({
  async relationsNamed(names, others) {
    const found: Relation[] = [];
    // One at a time, since only then does the server leave the other databases' files alone.
    for (const database of new Set([admin.target.database, ...others.filter(Boolean)])) {
      const ask = (columns: string, view: string) =>
        admin.query(
          'list its tables',
          `SELECT table_name AS name, ${columns} FROM information_schema.${view} WHERE table_schema = ? AND LOWER(table_name) IN (?)`,
          { values: [database, names] },
        );
      const tables = await ask('table_comment AS comment, table_type AS type', 'tables');
      const views = tables.some(({ type }) => type === 'VIEW')
        ? await ask('view_definition AS body', 'views')
        : [];
      for (const { name, comment } of tables)
        found.push({
          ...{ name: String(name), table: String(name), database, comment: String(comment) },
          isVisible: database === admin.target.database,
          body: textOrNull(views.find((view) => view.name === name)?.body),
        });
    }
    return found;
  },

  async routinesNamed(names) {
    const stored = await admin.query(
      'list its routines',
      `SELECT routine_name AS name, routine_schema AS db, routine_definition AS body, sql_data_access AS access,
         routine_type AS type FROM information_schema.routines WHERE LOWER(routine_name) IN (?)`,
      { values: [names] },
    );
    const loadable = (table: string, column: string) =>
      admin.tryQuery(`SELECT ${column} AS name FROM ${table} WHERE LOWER(${column}) IN (?)`, {
        values: [names],
      });
    const plugged =
      (await loadable('mysql.func', 'name')) ??
      (await loadable('performance_schema.user_defined_functions', 'udf_name')) ??
      [];
    const found: StoredRoutine[] = [];
    for (const { name, db = admin.target.database, body, access, type } of [...stored, ...plugged]) {
      const routine = { name: String(name), database: String(db), isVisible: db === admin.target.database };
      const onlyReads =
        type === 'FUNCTION' && !body
          ? await opensOnlyToRead(admin, routine)
          : access === 'NO SQL' || access === 'READS SQL DATA';
      found.push({ ...routine, body: textOrNull(body), onlyReads, isStoppable: type !== undefined });
    }
    return found;
  },
});
