// What DDL does: the tables that it changes, whether those keep every row and value, and the names that it makes.

import { type Code, foldName, hasKeys, keyAt, nameOf, splitList } from './code.ts';
import { tableReferences } from './table-references.ts';
import { endOf } from './tokens.ts';

export interface ObjectName {
  name: string;
  /** A schema, in PostgreSQL. */
  database: string | undefined;
}

export interface ChangedTable extends ObjectName {
  /** It changes an index, say, and no row or value. */
  keepsData: boolean;
}

/** How the clauses begin that lose nothing. */
const KEEPING = new RegExp(
  `^(${[
    'ADD',
    'DROP (INDEX|KEY|PRIMARY|FOREIGN|CONSTRAINT|CHECK)',
    'RENAME (INDEX|KEY|CONSTRAINT|COLUMN)',
    'ALTER (INDEX|CONSTRAINT|CHECK)',
    String.raw`ALTER (COLUMN )?\S* (SET|DROP|RESET) (DEFAULT|NOT|STATISTICS|STORAGE|COMPRESSION|\()`,
    String.raw`(RE)?SET (\(|LOGGED|TABLESPACE|WITHOUT CLUSTER)`,
    'ENGINE (= )?(INNODB|MYISAM|ARIA|ROCKSDB)',
    String.raw`ALGORITHM|LOCK|FORCE|ROW_FORMAT|KEY_BLOCK_SIZE|COMPRESSION|PAGE_COMPRESS\w+|STATS_\w+`,
    'PARTITION BY|REMOVE PARTITIONING|(EN|DIS)ABLE KEYS|CLUSTER ON|VALIDATE',
  ].join('|')}) `,
);

/** `clauses` follow the table's name. `made` are columns that an earlier statement added, which may go again. */
const keepsData = (clauses: Code[], made: ReadonlySet<string>): boolean =>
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

const NOT_NAMES = ['COLUMN', 'IF', 'NOT', 'EXISTS', 'CONCURRENTLY', 'ONLY'];

/** The name at `index`, or after the words that may come before one. */
export function dottedName(code: Code[], index: number): ObjectName {
  let at = index;
  while (NOT_NAMES.includes(keyAt(code, at))) at++;
  const first = nameOf(code[at]) ?? '';
  return keyAt(code, at + 1) === '.'
    ? { name: nameOf(code[at + 2]) ?? '', database: first }
    : { name: first, database: undefined };
}

export const objectNameAt = (code: Code[], index: number): string => foldName(dottedName(code, index).name);

/** Of a statement that defines a table, a view, an index or a sequence. An index stands for its table. */
export function tablesDefinedBy(
  sql: string,
  code: Code[],
  kindAt: number,
  made: ReadonlySet<string>,
): ChangedTable[] {
  const [verb, kind] = [keyAt(code, 0), keyAt(code, kindAt)];
  const references = tableReferences(sql);
  const [first] = references;
  const isOnTable = kind === 'INDEX' && code.some(({ key }) => key === 'ON');
  // Rows can be changed through a new view.
  const names =
    isOnTable || (kind.startsWith('TABLE') && first)
      ? references
      : [
          ...splitList(code.slice(kindAt + 1))
            .slice(0, verb === 'DROP' ? undefined : 1)
            .map((item) => dottedName(item, 0)),
          ...references,
        ];
  const clauses = code.filter(({ start }) => start >= endOf(first?.tokens[0] ?? (code[0] as Code)));
  const isKept =
    kind === 'INDEX' ||
    verb === 'REFRESH' ||
    (verb === 'CREATE' && kind === 'VIEW' && keyAt(code, 1) !== 'OR') ||
    (hasKeys(code, 0, 'ALTER', 'TABLE') && keepsData(clauses, made));
  return names.map(({ name, database }) => ({ name, database, keepsData: isKept }));
}
