import { messageOf } from '../../../../shared/base/errors.ts';
import type { Fault } from '../../engine/driver.ts';
import type { Statement } from '../../engine/program.ts';
import { Binary, exactNumber, type Value } from '../../values/value.ts';

/** What a statement can capture from: its first result set, or its status. */
export interface Captured {
  columns: string[];
  /** Undefined when no row was found. */
  row: Value[] | undefined;
  insertId: Value;
}

const BINARY_CHARSET = 63;
const FLOATS = [4, 5];
/** The decimals, the integers and YEAR. */
const EXACT_NUMBERS = [0, 246, 1, 2, 3, 8, 9, 13];
/** They are marked binary, and are text: the dates and times, and JSON. */
const BINARY_TEXTS = [7, 10, 11, 12, 245];

/** Turns a column's bytes, as the text protocol has them, into a value that binds as the same type. */
export function columnValue(bytes: Buffer, type: number, charset: number): Value {
  if (FLOATS.includes(type)) return Number(bytes.toString());
  if (EXACT_NUMBERS.includes(type)) return exactNumber(bytes.toString());
  return charset === BINARY_CHARSET && !BINARY_TEXTS.includes(type) ? new Binary(bytes) : bytes.toString();
}

export const isInsertId = (column: string): boolean => /^(last_?)?insert_?id$/i.test(column);

/** Column names ignore case, as in SQL. */
export const findColumn = (columns: string[], name: string): number =>
  columns.findIndex((column) => column.toLowerCase() === name.toLowerCase());

/** With no row, a captured variable is NULL, never the value of an earlier event. */
export function capture(
  { captures }: Statement,
  { columns, row, insertId }: Captured,
  values: Value[],
): void {
  for (const { slot, column } of captures) {
    const index = findColumn(columns, column);
    if (index < 0 && !isInsertId(column)) throw new Error(`The reply has no column "${column}" to capture`);
    values[slot] = index < 0 ? insertId : (row?.[index] ?? null);
  }
}

export const captureFault = (error: unknown): Fault => ({
  code: 'capture_failed',
  message: messageOf(error),
  remedy: 'fail',
});
