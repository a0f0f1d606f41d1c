import { messageOf } from '../../../../shared/base/errors.ts';
import { formatCount } from '../../../../shared/base/text/format.ts';
import { MAX_LOOP_TURNS } from '../../../../shared/workloads/plan.ts';
import type { Fault } from '../../engine/driver.ts';
import type { Capture, Statement } from '../../engine/program.ts';
import { type List, listAsValue } from '../../values/lists.ts';
import { Binary, exactNumber, type Value } from '../../values/value.ts';

const BINARY_CHARSET = 63;
const FLOATS = [4, 5];
/** The decimals, the integers and YEAR. */
const EXACT_NUMBERS = [0, 246, 1, 2, 3, 8, 9, 13];
/** They are marked binary, and are text: the dates and times, and JSON. */
const BINARY_TEXTS = [7, 10, 11, 12, 245];

/** Turns a column's bytes, as the text protocol has them, into a value that binds as the same type. */
export function columnValue(
  bytes: Buffer,
  type: number,
  charset: number,
  from = 0,
  to = bytes.length,
): Value {
  if (FLOATS.includes(type)) return Number(bytes.toString('latin1', from, to));
  if (EXACT_NUMBERS.includes(type)) return exactNumber(bytes.toString('latin1', from, to));
  // A copy, since the bytes may be those of a buffer that is read into again.
  if (charset === BINARY_CHARSET && !BINARY_TEXTS.includes(type))
    return new Binary(Buffer.from(bytes.subarray(from, to)));
  return bytes.toString('utf8', from, to);
}

export const isInsertId = (column: string): boolean => /^(last_?)?insert_?id$/i.test(column);

/** Column names ignore case, as in SQL. */
export const findColumn = (columns: string[], name: string): number =>
  columns.findIndex((column) => column.toLowerCase() === name.toLowerCase());

/** For each capture, the index of its column. -1 stands for the insert id. */
export const placesOf = ({ captures }: Statement, columns: string[]): number[] =>
  captures.map(({ column }) => {
    const index = findColumn(columns, column);
    if (index < 0 && !isInsertId(column)) throw new Error(`The reply has no column "${column}" to capture`);
    return index;
  });

/** How many rows of a result are needed. One more than a list may hold shows that it is too long. */
export const rowsWanted = ({ list }: Statement): number => (list < 0 ? 1 : MAX_LOOP_TURNS + 1);

/** `rows` have a value for each capture. With no row, a captured variable is NULL, never the value of an earlier event. */
export function capture({ captures, list }: Statement, rows: List, values: Value[]): void {
  if (rows.length > MAX_LOOP_TURNS)
    throw new Error(`The reply has more than ${formatCount(MAX_LOOP_TURNS)} rows to capture`);
  const first = rows[0];
  for (let at = 0; at < captures.length; at++) values[(captures[at] as Capture).slot] = first?.[at] ?? null;
  if (list >= 0) values[list] = listAsValue(rows);
}

/** What a statement that returns no result has to capture. */
export const statusRows = (statement: Statement, insertId: Value): List => [
  placesOf(statement, []).map(() => insertId),
];

export const captureFault = (error: unknown): Fault => ({
  code: 'capture_failed',
  message: messageOf(error),
  remedy: 'fail',
});
