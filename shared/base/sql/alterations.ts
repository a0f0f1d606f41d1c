// Whether an ALTER TABLE keeps every row and value, and the names that statements bring into being.

import { type Code, foldName, hasKeys, keyAt, nameOf, splitList } from './code.ts';

/** How the clauses begin that lose nothing. */
const KEEPING = new RegExp(
  `^(${[
    'ADD',
    'DROP (INDEX|KEY|PRIMARY|FOREIGN|CONSTRAINT|CHECK)',
    'RENAME (INDEX|KEY|CONSTRAINT)',
    'ALTER (INDEX|CONSTRAINT|CHECK)',
    String.raw`ALTER (COLUMN )?\S* (SET|DROP|RESET) (DEFAULT|NOT|STATISTICS|STORAGE|COMPRESSION|\()`,
    String.raw`(RE)?SET (\(|LOGGED|TABLESPACE|WITHOUT CLUSTER)`,
    'ENGINE (= )?(INNODB|MYISAM|ARIA|ROCKSDB)',
    String.raw`ALGORITHM|LOCK|FORCE|ROW_FORMAT|KEY_BLOCK_SIZE|COMPRESSION|PAGE_COMPRESS\w+|STATS_\w+`,
    'PARTITION BY|REMOVE PARTITIONING|(EN|DIS)ABLE KEYS|CLUSTER ON|VALIDATE',
  ].join('|')}) `,
);

const NOT_NAMES = ['COLUMN', 'IF', 'EXISTS', 'CONCURRENTLY', 'ONLY'];

/** The name at `index` or after it, without its schema, in lower case. */
export function objectNameAt(code: Code[], index: number): string {
  let at = index;
  while (NOT_NAMES.includes(keyAt(code, at))) at++;
  while (keyAt(code, at + 1) === '.') at += 2;
  return foldName(nameOf(code[at]));
}

/** `clauses` follow the table's name. `made` are columns that an earlier statement added, which may go again. */
export const keepsData = (clauses: Code[], made: ReadonlySet<string>): boolean =>
  splitList(clauses).every(
    (clause) =>
      KEEPING.test(`${clause.map(({ key }) => key).join(' ')} `) ||
      (keyAt(clause, 0) === 'DROP' && made.has(objectNameAt(clause, 1))),
  );

const OBJECT_KINDS = [
  'PROCEDURE',
  'FUNCTION',
  'TRIGGER',
  'STATISTICS',
  'EXTENSION',
  'TYPE',
  'SCHEMA',
  'DATABASE',
  'POLICY',
];

/** The columns and the objects other than tables that are sure to be new once it has run. */
export function namesMadeBy(code: Code[]): string[] {
  const verb = keyAt(code, 0);
  if (code.some((_, at) => hasKeys(code, at, 'IF', 'NOT', 'EXISTS'))) return [];
  if (verb === 'CREATE') return OBJECT_KINDS.includes(keyAt(code, 1)) ? [objectNameAt(code, 2)] : [];
  return verb === 'ALTER'
    ? code.flatMap(({ key, depth }, at) => (key === 'ADD' && depth === 0 ? objectNameAt(code, at + 1) : []))
    : [];
}
