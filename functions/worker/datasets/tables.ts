// What loading needs from a SQL server, and the statements that all of them share.

import type { SqlTarget } from '../../../shared/contract/targets/target.ts';
import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import type { Routine } from '../../../shared/workloads/plan.ts';
import type { Chunk } from './chunks.ts';

export interface Tables {
  target: SqlTarget;
  /** For standard SQL. `doing` completes "could not ..." in the error. */
  query(doing: string, sql: string, options?: { timeoutMs: number }): Promise<Record<string, unknown>[]>;
  quote(name: string): string;
  createDatabase(): Promise<void>;
  /** The database's tables and views, and whether their names are the same in any case. */
  list(): Promise<{ found: { name: string; comment: string }[]; foldsCase: boolean }>;
  /** Comes before any change. It bounds lock waits, since a held table should be an error long before a day. */
  beginChanges(): Promise<void>;
  /** Creates the table's chunk list and then the table, each with its mark. */
  create(table: DatasetTable, mark: Mark, listMark: Mark): Promise<void>;
  drop(table: string): Promise<void>;
  /** Until `markWhole`, where `beginChanges` cannot turn their checks off. */
  suspendForeignKeys?(table: DatasetTable): Promise<void>;
  setMark(mark: Mark, table: string): Promise<void>;
  /** `load` commits a chunk with its entry in the chunk list, or skips it if that is there. */
  loader(
    table: DatasetTable,
    mayPrepare: boolean,
  ): Promise<{ load(chunk: Chunk): Promise<void>; close(): void }>;
  indexNames(table: DatasetTable): Promise<unknown[]>;
  addIndexes(table: DatasetTable, indexes: DatasetTable['indexes']): Promise<void>;
  triggerNames(table: DatasetTable): Promise<string[]>;
  dropTrigger(table: DatasetTable, name: string): Promise<void>;
  listProcedures(): Promise<{ name: string; comment: string }[]>;
  dropProcedure(name: string): Promise<void>;
  createProcedure(procedure: Routine, mark: Mark): Promise<void>;
  /** Whether its rows are counted at once, however many. */
  countsAtOnce(table: DatasetTable): boolean;
  /** Refreshes the statistics of a table that was loaded or trimmed, and turns its mark to `whole`. */
  markWhole(table: DatasetTable, mark: Mark, dataset: DatasetTable[]): Promise<void>;
  /** How each table differs from what was loaded. `declared` are the tables of the job. */
  changesTo(loaded: { table: string; mark: Mark }[], declared: DatasetTable[]): Promise<string[][]>;
  /** What hangs on these tables, whoever made it. It may list those of other tables too. */
  attachments(tables: string[]): Promise<Attachment[]>;
  /** Waits for the transactions that have written to the table to end. */
  awaitWriters(table: string): Promise<void>;
  /**
   * Runs `work` while holding a lock on the server. At the deadline the connection is dropped and the
   * statement is left running: the server finishes it, and only then frees the lock for the next worker.
   */
  withLock(subject: string, timeLimit: TimeLimit, work: () => Promise<void>): Promise<void>;
}

export interface Attachment {
  table: string;
  /** A write to the table reaches the rows of a `cascade`, and not those of a `reference`. A view is a `dependent`. */
  kind: 'trigger' | 'cascade' | 'reference' | 'dependent';
  /** A trigger's own name. Of the others, a phrase such as "view shop.report". */
  name: string;
  /** The table that it belongs to, if that is in the target's database. */
  owner?: string | undefined;
}

export interface TimeLimit {
  /** When this invocation must stop working. */
  deadlineMs: number;
  signal: AbortSignal;
}

/** The work goes on in the task's next invocation. */
export class OutOfTime extends Error {}

/** For statements that may take longer than a worker lives, such as building an index. */
export const LONG = { timeoutMs: 24 * 3_600_000 };

/** Counting more rows than this would hold up every job, so larger datasets are judged by their ends. */
export const MAX_ROWS_TO_COUNT = 2_000_000;
/** A count leaves nothing for a next worker to build on, so it must be sure to end within one's life. */
export const MAX_ROWS_TO_VERIFY = 10_000_000;

export interface FoundTable {
  name: string;
  /** Undefined for a table or view that dbswarm did not make. */
  mark: Mark | undefined;
}

export interface Inventory {
  tables: FoundTable[];
  find(name: string): FoundTable | undefined;
  /** By a name as a statement has it, which the server may fold to lower case. */
  findWritten(name: string): FoundTable | undefined;
}

export async function takeInventory(db: Tables): Promise<Inventory> {
  const { found, foldsCase } = await db.list();
  const tables = found.map(({ name, comment }) => ({ name, mark: parseMark(name, comment) }));
  const fold = (name: string): string => (foldsCase ? name.toLowerCase() : name);
  const byName = new Map(tables.map((table) => [fold(table.name), table]));
  const find = (name: string): FoundTable | undefined => byName.get(fold(name));
  return { tables, find, findWritten: (name) => find(name) ?? find(name.toLowerCase()) };
}

/** The only place that drops a table, and it takes none without a mark. */
export async function dropOwn(db: Tables, found: FoundTable | undefined): Promise<void> {
  if (!found?.mark) return;
  await db.drop(found.name);
}

export async function countRows(db: Tables, { name }: { name: string }, except?: string): Promise<number> {
  const [row] = await db.query(
    `count the rows of ${name}`,
    `SELECT COUNT(*) AS count FROM ${db.quote(name)}${except ? ` WHERE (${except}\n) IS NOT TRUE` : ''}`,
    LONG,
  );
  return Number(row?.count);
}

export async function missingIndexes(db: Tables, table: DatasetTable): Promise<DatasetTable['indexes']> {
  const found = table.indexes.length ? await db.indexNames(table) : [];
  return table.indexes.filter(({ name }) => !found.includes(name));
}

// dbswarm's mark is the table's comment. It is made with the table and goes with it, so it is never stale.

export interface Mark {
  /** The mark's format. */
  v: 1;
  /** A copy under another name carries the comment along, and is not ours. */
  table: string;
  definition: string;
  /** The job that began the load. */
  job: string;
  /** `grown` has rows that a trial added, and `changed` must be loaded again. `ledger` is a chunk list. */
  state: 'loading' | 'whole' | 'grown' | 'changed' | 'ledger';
  /** What the table was like when its load ended. Older marks have none. */
  structure?: string | undefined;
  /** How many rows dbswarm left in it. Null from the start of a trial that may change that until its end. */
  rows?: number | null | undefined;
  /** A user's, which were there when a trial was allowed to write among them. */
  addedRows?: number | undefined;
  /** False once a trial has written to it in a way that a trim does not undo. Older marks do not say. */
  asLoaded?: boolean | undefined;
  /** A hash of its own triggers' names. */
  triggers?: string | undefined;
}

const PREFIX = 'dbswarm ';

/** Every part is plain ASCII with no quotes, so the literal means the same in every SQL mode. */
export const markLiteral = (mark: Mark): string => `'${PREFIX}${JSON.stringify(mark)}'`;

export function parseMark(table: string, comment: string): Mark | undefined {
  if (!comment.startsWith(PREFIX)) return undefined;
  try {
    const mark = JSON.parse(comment.slice(PREFIX.length)) as Mark;
    // Servers that fold names to lower case show the table that way.
    return mark.v === 1 && (mark.table === table || mark.table.toLowerCase() === table) ? mark : undefined;
  } catch {
    return undefined;
  }
}
