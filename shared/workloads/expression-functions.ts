// What an expression can call. Workers hold the code, in functions/worker/values/.

const MANY = 100;

/** The fewest and the most arguments of each. */
export const FUNCTIONS = {
  if: [3, 3],
  coalesce: [2, MANY],
  elt: [2, MANY],
  least: [2, MANY],
  greatest: [2, MANY],
  abs: [1, 1],
  floor: [1, 1],
  ceil: [1, 1],
  round: [1, 2],
  concat: [1, MANY],
  length: [1, 1],
  left: [2, 2],
  substring: [2, 3],
  locate: [2, 2],
  upper: [1, 1],
  lower: [1, 1],
  hash: [3, 3],
  random: [2, 2],
  connection: [0, 0],
  connections: [0, 0],
} as const;

/** From the loosest binding to the tightest, as in MySQL. */
export const OPERATORS = [
  ['or'],
  ['and'],
  ['=', '<>', '<', '<=', '>', '>='],
  ['|'],
  ['&'],
  ['+', '-'],
  ['*', '/', 'div', '%'],
] as const;

export type FunctionName =
  | keyof typeof FUNCTIONS
  | (typeof OPERATORS)[number][number]
  | 'not'
  | 'is null'
  /** These three make a value fit to be a condition, the count of a loop, and an amount for a counter. */
  | 'is true'
  | 'as turns'
  | 'as amount';
