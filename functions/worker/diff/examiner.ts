// What a diff asks of each side.

import type { Statement } from '../engine/program.ts';
import type { Value } from '../values/value.ts';

/** A result, without its values. */
export interface Digest {
  rows: number;
  /** Equal for the same rows in the same order. */
  inOrder: string;
  /** Equal for the same rows in any order. */
  inAnyOrder: number;
  /** Each sum is equal for the same values in any order. */
  columns: { name: string; sum: number }[];
  /** By column in lower case, for later steps to capture from. It is never stored. */
  firstRow: Map<string, Value> | undefined;
}

/** `refusal` is the server's message, with any values taken out. */
export type Answer = Digest | { refusal: string } | 'too slow' | 'writes' | 'not asked';

/** A statement with values drawn for it. */
export interface Drawn {
  statement: Statement;
  values: Value[];
}

export interface Examiner {
  textOf(drawn: Drawn): string;
  /** Why the server would not run it. Nothing is run. */
  refusalOf(drawn: Drawn): Promise<string | undefined>;
  /** A line for each table, in the order of the join. Undefined where these values give no plan. */
  planOf(sql: string): Promise<string[] | undefined>;
  /** From here on, the server lets it change nothing. */
  beginReads(): Promise<void>;
  /** Sets what NOW() gives. False if the server does not allow that. */
  setClock(seconds: number): Promise<boolean>;
  /** Floating-point values count to this many digits. */
  read(sql: string, digits: number): Promise<Answer>;
}

/** The two sides of a diff, or something of each. */
export type Both<Item> = [cell: Item, reference: Item];

export const mapBoth = <Item, Result>(
  [cell, reference]: Both<Item>,
  of: (item: Item, side: 0 | 1) => Result,
): Both<Result> => [of(cell, 0), of(reference, 1)];

export const askBoth = <Item, Result>(
  both: Both<Item>,
  ask: (item: Item, side: 0 | 1) => Promise<Result>,
): Promise<Both<Result>> => Promise.all(mapBoth(both, ask));
