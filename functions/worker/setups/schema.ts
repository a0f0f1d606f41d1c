// How a schema differs from what it was before a setup's statements.

import { codeOf, foldName, keyAt, nameOf, verbOf } from '../../../shared/base/sql/code.ts';
import { isAnonymousBlock } from '../../../shared/base/sql/compound.ts';
import { partsIn } from '../../../shared/base/sql/table-structure.ts';
import type { Schema } from '../../../shared/store/way-back-store.ts';

/** Whether such a statement has taken effect shows in the schema. */
export const isDdl = (sql: string): boolean => ['ALTER', 'CREATE', 'DROP', 'RENAME'].includes(verbOf(sql));

/** Whether such a statement has taken effect shows nowhere. */
export const mayChangeRows = (sql: string): boolean =>
  isAnonymousBlock(codeOf(sql)) ||
  (!isDdl(sql) &&
    !['SET', 'DO', 'ANALYZE', 'OPTIMIZE', 'FLUSH', 'VACUUM', 'REINDEX', 'CLUSTER', 'CHECKPOINT'].includes(
      verbOf(sql),
    ));

/** By what it is, such as "index k2 of table orders", a hash of each thing in the schema. */
const hashesOf = (schema: Schema): Map<string, string> =>
  new Map(
    Object.entries(schema).flatMap(([object, record]): [string, string][] => {
      const parts = partsIn(record).map(([part, hash]): [string, string] => [`${part} of ${object}`, hash]);
      return [[object, parts.length ? '' : record], ...parts];
    }),
  );

export function schemaChanges(before: Schema, now: Schema): string[] {
  const [was, is] = [hashesOf(before), hashesOf(now)];
  return [...new Set([...was.keys(), ...is.keys()])].flatMap((what) => {
    if (was.get(what) === is.get(what)) return [];
    return `${what} is ${was.has(what) ? (is.has(what) ? 'changed' : 'gone') : 'new'}`;
  });
}

/** What the word after DROP makes of the name that follows. With none of them, it is a column. */
const OBJECTS: Record<string, string> = {
  TABLE: 'table',
  TABLES: 'table',
  VIEW: 'view',
  TRIGGER: 'trigger',
  FUNCTION: 'routine',
  PROCEDURE: 'routine',
  SEQUENCE: 'sequence',
  STATISTICS: 'statistics',
  EXTENSION: 'extension',
};
const PARTS: Record<string, string> = {
  INDEX: 'index',
  KEY: 'index',
  FOREIGN: 'constraint',
  CONSTRAINT: 'constraint',
  CHECK: 'constraint',
  COLUMN: 'column',
};

/** As `hashesOf` calls them, in lower case. */
function droppedBy(sql: string): string[] {
  const code = codeOf(sql);
  const names = code.map((token) => foldName(nameOf(token)));
  return code.flatMap(({ key }, drop) => {
    if (key !== 'DROP') return [];
    const word = keyAt(code, drop + 1);
    if (word in OBJECTS) return names.slice(drop + 2).map((name) => `${OBJECTS[word]} ${name}`);
    // PostgreSQL's names no table.
    if (word === 'INDEX' && drop === 0 && !code.some((token) => token.key === 'ON'))
      return names.slice(2).map((name) => `index ${name}`);
    if (word === 'MATERIALIZED') return names.slice(drop + 3).map((name) => `table ${name}`);
    let at = drop + 1;
    while (keyAt(code, at) in PARTS || ['IF', 'EXISTS'].includes(keyAt(code, at))) at++;
    return names.map((table) => `${PARTS[word] ?? 'column'} ${names[at]} of table ${table}`);
  });
}

/** As when `apply` failed because the user has an index of that name, which `revert` would then take away. */
export function dropsOriginal(sql: string, before: Schema, now: Schema, isWhole: boolean): boolean {
  const [dropped, is] = [new Set(droppedBy(sql)), hashesOf(now)];
  // A whole `apply` may have put another table in the original's place.
  const isReplaced = (what: string): boolean => isWhole && before[what] !== now[what];
  return [...hashesOf(before)].some(
    ([what, hash]) => dropped.has(foldName(what)) && is.get(what) === hash && !isReplaced(what),
  );
}
