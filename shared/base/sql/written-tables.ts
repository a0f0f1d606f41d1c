// The tables whose rows statements add, remove or update.
import { type Code, codeOf, findKey, keyAt } from './code.ts';
import { rowChanges, statementsRunBy } from './effects.ts';
import type { TableReference } from './scope.ts';
import { tableReferences } from './table-references.ts';

/** After these, UPDATE belongs to a lock, an upsert, a MERGE or a foreign key. */
const OTHER_UPDATES = ['FOR', 'KEY', 'DO', 'THEN', 'ON'];

/** Those between an UPDATE and its SET. In MySQL that is every table of a join. */
export function updatedAmong(references: TableReference[], code: Code[]): TableReference[] {
  const spans = code.flatMap(({ key, start }, at) =>
    key === 'UPDATE' && !OTHER_UPDATES.includes(keyAt(code, at - 1))
      ? { from: start, to: code[findKey(code, at, ['SET'])]?.start ?? start }
      : [],
  );
  return references.filter(({ tokens }) =>
    tokens.some(({ start }) => spans.some(({ from, to }) => from < start && start < to)),
  );
}

const updatedBy = (sql: string): TableReference[] =>
  /update/i.test(sql) ? updatedAmong(tableReferences(sql), codeOf(sql)) : [];

/** Undefined where there is no telling, as in a procedure that is not given. */
export function writtenTables(
  statements: string[],
  procedures: { name: string; create: string }[] = [],
): TableReference[] | undefined {
  const changes = rowChanges(statements, procedures);
  return changes && [...changes, ...statementsRunBy(statements, procedures).flatMap(updatedBy)];
}
