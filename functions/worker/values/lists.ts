// Rows that were drawn or captured, for a loop to go through.

import { wholeNumber } from './arithmetic.ts';
import { operate } from './operators.ts';
import type { Draw, Make } from './scope.ts';
import type { Value } from './value.ts';

/** Each row has a value for each of the list's columns. */
export type List = Value[][];

// A list takes a slot like any variable. Submission sees to it that none reaches a statement or an operator.
export const listAsValue = (list: List): Value => list as unknown as Value;
const NO_ROWS: List = [];
const listIn = (value: Value | undefined): List => (Array.isArray(value) ? value : NO_ROWS);

export const drawList =
  (count: Make<number>, index: number, columns: Draw[]): Make =>
  (scope) => {
    const list: List = [];
    for (let row = 1, rows = count(scope); row <= rows; row++) {
      scope.values[index] = row;
      const values: Value[] = [];
      for (let column = 0; column < columns.length; column++) {
        const { slot, make } = columns[column] as Draw;
        const drawn = make(scope);
        // The next draw refills a Buffer.
        const value = drawn instanceof Buffer ? drawn.toString('latin1') : drawn;
        scope.values[slot] = value;
        values.push(value);
      }
      list.push(values);
    }
    return listAsValue(list);
  };

export const listLength =
  (slot: number): Make =>
  ({ values }) =>
    listIn(values[slot]).length;

export const listSum =
  (slot: number, column: number): Make =>
  ({ values }) =>
    listIn(values[slot]).reduce<Value>((sum, row) => operate('+', sum, row[column] ?? 0), 0);

export const listCell =
  (slot: number, column: number, row: Make): Make =>
  (scope) =>
    listIn(scope.values[slot])[wholeNumber(row(scope) ?? 0) - 1]?.[column] ?? null;
