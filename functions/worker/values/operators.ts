// The operators of expressions. Most of their values are small whole numbers in variables, so those take a short way.

import { type Apply, ARITHMETIC, compare } from './arithmetic.ts';
import type { Make, Scope } from './scope.ts';
import type { Value } from './value.ts';

/** A variable has a slot, a constant a value, and only the others need a call. */
export interface Operand {
  slot: number;
  value: Value;
  make: Make | undefined;
}

const read = (operand: Operand, scope: Scope): Value =>
  operand.make
    ? operand.make(scope)
    : operand.slot < 0
      ? operand.value
      : (scope.values[operand.slot] ?? null);

const comparing =
  (holds: (order: number) => boolean): Apply =>
  (a, b) =>
    a === null || b === null ? null : Number(holds(compare(a, b)));

const OPERATORS = {
  ...ARITHMETIC,
  '=': comparing((order) => order === 0),
  '<>': comparing((order) => order !== 0),
  '<': comparing((order) => order < 0),
  '<=': comparing((order) => order <= 0),
  '>': comparing((order) => order > 0),
  '>=': comparing((order) => order >= 0),
};
export type OperatorName = keyof typeof OPERATORS;

export const isOperator = (name: string): name is OperatorName => Object.hasOwn(OPERATORS, name);

/** Undefined where the result may not be a whole number that a double holds. */
function onSmall(name: OperatorName, a: number, b: number): number | undefined {
  switch (name) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '<=':
      return a <= b ? 1 : 0;
    case '=':
      return a === b ? 1 : 0;
    case '>=':
      return a >= b ? 1 : 0;
    case '>':
      return a > b ? 1 : 0;
    case '<':
      return a < b ? 1 : 0;
    case '<>':
      return a === b ? 0 : 1;
    case '%':
      return b === 0 ? undefined : (a % b) | 0;
    case 'div':
      return b === 0 ? undefined : Math.trunc(a / b) + 0;
    case '|':
      return a | b;
    case '&':
      return a & b;
    default:
      return undefined;
  }
}

export function operate(name: OperatorName, a: Value, b: Value): Value {
  const areSmall = typeof a === 'number' && typeof b === 'number' && (a | 0) === a && (b | 0) === b;
  return (areSmall ? onSmall(name, a, b) : undefined) ?? OPERATORS[name](a, b);
}

export function compileOperator(name: OperatorName, [left, right]: Operand[]): Make {
  return (scope) => operate(name, read(left as Operand, scope), read(right as Operand, scope));
}
