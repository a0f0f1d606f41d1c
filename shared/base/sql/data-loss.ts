// Which tables a change may leave with other data than they had, however well their definitions are put back.
import { type Code, codeOf, foldName, hasKeys, keyAt, splitList, verbOf } from './code.ts';
import { isAnonymousBlock, statementsIn } from './compound.ts';
import type { TableReference } from './scope.ts';
import { tableReferences } from './table-references.ts';

export type TableName = Pick<TableReference, 'name' | 'database'>;

/** What DROP can take from a table without touching a value. */
const HOLDS_NO_DATA = [
  ...['INDEX', 'KEY', 'PRIMARY', 'FOREIGN', 'CONSTRAINT', 'CHECK'],
  ...['DEFAULT', 'NOT', 'IDENTITY', 'EXPRESSION'],
];
const CONVERTING = ['MODIFY', 'CHANGE', 'CONVERT', 'TRUNCATE', 'EXCHANGE', 'DETACH', 'DISCARD', 'BLACKHOLE'];

/** One of the changes in an ALTER TABLE. */
function losesData(clause: Code[]): boolean {
  const words = clause.filter(({ depth }) => depth === 0);
  if (words.some(({ key }) => key === 'ADD')) return false;
  return words.some(
    ({ key }, at) =>
      CONVERTING.includes(key) ||
      (key === 'TYPE' && at > 1) ||
      (key === 'DROP' && !HOLDS_NO_DATA.includes(keyAt(words, at + 1))),
  );
}

function rewrittenByDdl(sql: string): TableName[] {
  const code = codeOf(sql);
  const isLossy =
    hasKeys(code, 0, 'DROP', 'TABLE') ||
    hasKeys(code, 0, 'CREATE', 'OR', 'REPLACE', 'TABLE') ||
    // MariaDB deletes the rows that a new unique index would refuse.
    hasKeys(code, 0, 'ALTER', 'IGNORE') ||
    (keyAt(code, 0) === 'ALTER' && splitList(code).some(losesData));
  return isLossy ? tableReferences(sql).slice(0, keyAt(code, 0) === 'DROP' ? undefined : 1) : [];
}

function rewrittenByDml(sql: string): TableName[] {
  const verb = verbOf(sql);
  if (['CREATE', 'ALTER', 'DROP'].includes(verb)) return [];
  const updates = codeOf(sql).some(
    ({ key }, at, code) => key === 'UPDATE' && !['FOR', 'KEY', 'DO'].includes(keyAt(code, at - 1)),
  );
  return tableReferences(sql).filter(({ inserts, deletes }) => updates || inserts || deletes);
}

/**
 * Undefined where there is no telling, as with a CALL. The DDL of `revert` does not count: it takes away what
 * `apply` added, and may drop nothing else.
 */
export function rewrittenTables(apply: string[], revert: string[] = []): TableName[] | undefined {
  // The body of a trigger or a routine does not run when it is created.
  const run = (list: string[]): string[] =>
    list.flatMap((sql) => (verbOf(sql) === 'CREATE' ? sql : statementsIn(sql)));
  const all = run([...apply, ...revert]);
  const isOpaque = (sql: string): boolean =>
    (['CALL', 'EXECUTE'].includes(verbOf(sql)) && !/\bmysql\s*\.\s*rds_/i.test(sql)) ||
    isAnonymousBlock(codeOf(sql));
  if (all.some(isOpaque)) return undefined;
  const nameInFull = ({ database, name }: TableName): string => foldName(`${database ?? ''}.${name}`);
  const created = apply
    .filter((sql) => /^\s*CREATE\s+(\w+\s+)?TABLE\s+(?!IF\s)/i.test(sql))
    .flatMap((sql) => tableReferences(sql).slice(0, 1).map(nameInFull));
  const dropped = apply.filter((sql) => verbOf(sql) === 'DROP').flatMap(rewrittenByDdl);
  const found = [...run(apply).flatMap(rewrittenByDdl), ...all.flatMap(rewrittenByDml)].filter(
    (table) => !created.includes(nameInFull(table)),
  );
  return [
    ...new Map(
      [...dropped, ...found].map((table) => [
        nameInFull(table),
        { name: table.name, database: table.database },
      ]),
    ).values(),
  ];
}

export const mayLoseData = (apply: string[] = [], revert?: string[]): boolean =>
  rewrittenTables(apply, revert)?.length !== 0;
