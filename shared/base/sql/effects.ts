// What running a statement changes.
import { codeOf, keyAt, splitList, verbOf } from './code.ts';
import type { TableReference } from './scope.ts';
import { tableReferences } from './table-references.ts';

/** MariaDB's ANALYZE runs the statement that follows it. */
const ROW_CHANGING = ['INSERT', 'REPLACE', 'DELETE', 'TRUNCATE', 'LOAD', 'ALTER', 'ANALYZE'];

/** The tables that gain or lose rows. Undefined where there is no telling, as in a procedure. */
export function rowChanges(statements: string[]): TableReference[] | undefined {
  const verbs = [...new Set(statements)].map((sql) => ({ sql, verb: verbOf(sql) }));
  if (verbs.some(({ verb }) => verb === 'CALL' || verb === 'EXECUTE')) return undefined;
  return verbs
    .flatMap(({ sql, verb }) => (ROW_CHANGING.includes(verb) ? tableReferences(sql) : []))
    .filter(({ inserts, deletes }) => inserts || deletes);
}

const BEYOND_SESSION = ['GLOBAL', 'PERSIST', 'PERSIST_ONLY', 'PASSWORD', 'DEFAULT'];

/** A SET that reaches no further than its own connection. */
export function setsOnlySession(sql: string): boolean {
  const code = codeOf(sql);
  if (keyAt(code, 0) !== 'SET' || keyAt(code, 1) === 'STATEMENT') return false;
  return splitList(code.slice(1)).every(([first]) => {
    const scope = first?.text.startsWith('@@') ? first.text.slice(2).split('.')[0] : first?.key;
    return !BEYOND_SESSION.includes(scope?.toUpperCase() ?? '');
  });
}
