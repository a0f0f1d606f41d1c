// A workload compiled to data. Built-in and user-written workloads both end here, and one engine runs it.

import type * as z from 'zod';
import type { Options } from '../contract/job.ts';

export type Distribution =
  | { type: 'uniform' }
  | { type: 'gaussian'; iterations: number }
  | { type: 'pareto'; h: number }
  | { type: 'zipfian'; exponent: number }
  | { type: 'special'; iterations: number; bandPercent: number; hotPercent: number };

/** `digits` is a number that is sent as it was written, such as 1.50. */
export type Constant = string | number | { digits: string } | null;

/** A row's time, as a function of its number. Without it, the time is now. */
export interface Timeline {
  fromMs: number;
  stepMs: number;
}

/** What a file's cells hold: text, SQL literals, or the rows of an insert. */
export type CellForm = 'text' | 'sql' | 'rows';

/** The cells of a column, end to end in UTF-8. Threads share it, and the garbage collector never walks it. */
export interface PackedColumn {
  bytes: Uint8Array;
  ends: Uint32Array;
}

/** In a packed cell, these part the rows of an insert and the values of a row. No literal is written with them. */
export const [ROW_BREAK, VALUE_BREAK] = ['\n', '\r'];

export type Generator =
  | { type: 'constant'; value: Constant }
  /** The value of a variable that was drawn or captured before. */
  | { type: 'variable'; name: string }
  /** With `perConnection`, each connection draws from its own band of the range. */
  | { type: 'int'; min: number; max: number; distribution: Distribution; perConnection?: boolean }
  /** Counts up by row while loading. In a trial no value repeats, across the fleet or within a connection. */
  | { type: 'sequence'; start: number; perConnection?: boolean; counter?: string }
  /** The connection's index over the fleet, from 1. */
  | { type: 'connection' }
  /** floor((of + add) / divide) mod modulo, times `times`, plus `plus`. */
  | {
      type: 'formula';
      of: Generator;
      add?: number;
      divide?: number;
      modulo?: number;
      times?: number;
      plus?: number;
    }
  /** Maps 0..size-1 onto 1..size in a scattered order. */
  | { type: 'shuffle'; of: Generator; size: number }
  /** `of` / 10^scale, exactly. */
  | { type: 'decimal'; of: Generator; scale: number }
  /** `of` is in milliseconds since 1970, UTC. */
  | { type: 'date'; of: Generator; hasTime: boolean }
  /** Each `#` becomes a random digit. */
  | { type: 'digits'; pattern: string }
  | { type: 'string'; length: Generator; alphabet: string }
  /** The value at index `of`. */
  | { type: 'lookup'; of: Generator; values: Constant[] }
  /** These two stand for a file that only workers read. `uploads` makes other content another definition. */
  | { type: 'fileRow'; file: string; uploads: string[]; order: Distribution | 'sequential' }
  | { type: 'fileCell'; of: Generator; file: string; column: string | undefined; form: CellForm }
  /** The cell at index `of`. In each of an insert's rows, `changes` replace the values at their places. */
  | { type: 'cell'; of: Generator; column: PackedColumn; form: CellForm; changes?: [number, Generator][] }
  /** An index into `weights`. */
  | { type: 'weighted'; weights: number[] }
  | { type: 'uuid'; version: 4 | 7 }
  /** The key of row number `of`, so that any worker can name any row without holding the keys. */
  | { type: 'key'; kind: 'decimal' | 'uuid' | 'uuid7'; of: Generator; timeline?: Timeline }
  /** The end of that row's UUID, for a column of this length. */
  | { type: 'textKey'; of: Generator; length: number }
  /** "(n,n),(n,n),...": one pair for each event of a batch. */
  | { type: 'pairs'; of: Generator };

/** Drawn in order, so a generator may refer to a variable before it. */
export type Variables = Record<string, Generator>;

/** Text around variables. `parts` has one more item than `names`. */
export interface Template {
  parts: string[];
  names: string[];
}

export interface HttpRequest {
  method: string;
  /** Absent: the path of the target's URL. */
  path?: Template;
  headers: [name: string, value: Template][];
  /** How values are escaped in it. With `json`, a value outside a string is written as JSON. */
  body?: Template & { escape: 'json' | 'form' | 'none' };
  timeoutMs: number;
}

/** Loops and conditions are jumps, so that an operation stays one list of steps. */
export interface Jump {
  /** From this step. 1 is the next, and past the last the event is over. */
  by: number;
  unless?: Generator;
}

/** It draws, and then either sends something, or counts and jumps. */
export interface PlanStep {
  draw?: Variables;
  /** With `:name` for a variable. One text, or one per table to `pick` from. Empty where it sends no SQL. */
  sql: string[];
  /** The variable whose value, from 1, chooses among `sql`. */
  pick?: string;
  /** Sent as text even where the plan is prepared. */
  asText?: boolean;
  /** Variables to set, from columns of the first row or from `insertId`. */
  capture?: Record<string, string>;
  request?: HttpRequest;
  /** Amounts to add to the event's counters. */
  count?: Variables;
  jump?: Jump;
}

export interface Operation {
  name: string;
  weight: number;
  steps: PlanStep[];
  /** It goes to a replica, where the target has any. */
  readOnly: boolean;
  /** The mean pause after an event. */
  thinkMs?: number;
  /** This much of it is the mean of an exponential draw. */
  randomThinkMs?: number;
  /** Its first step only draws, and a retry begins after it. */
  keepsInputs?: boolean;
  /** One run of its steps counts as up to this many events. */
  batch?: number;
}

export interface TablePlan {
  name: string;
  create: string;
  rows: number;
  draw: Variables;
  /** The variables that are inserted, under their own names. */
  columns: string[];
  /** Built after the load, which is faster than keeping them up during it. */
  indexes: { name: string; columns: string }[];
  /** An integer column that holds 1..rows. */
  key?: string;
  /** A condition that holds for the rows that trials have added, and no others. */
  added?: string;
  /** How what a trial does to the table is undone before the next: by deleting the added rows, or loading it again. */
  resetPolicy?: 'trim' | 'reload';
}

/** A query that must find no rows after each trial. */
export interface Invariant {
  name: string;
  sql: string;
}

/** A ratio that should lie in a band. `count` and `among` each name a counter or an operation, or are `ALL_EVENTS`. */
export interface Share {
  name: string;
  count: string;
  among: string;
  min: number;
  max: number;
}

export const ALL_EVENTS = 'events';

/** What a workload can tell from its options alone. */
export interface PlanWarning {
  code: string;
  message: string;
  /** It is only for cells with more connections than this. */
  aboveConnections?: number;
}

export interface Plan {
  protocol: 'mysql' | 'http';
  tables: TablePlan[];
  operations: Operation[];
  /** Server-prepared statements, or text. */
  prepared: boolean;
  /** Run once on each connection. */
  session?: string[];
  /** SQL modes that would change what its statements mean. */
  unsetModes?: string[];
  /** Each trial's sequences may start over: a table is reset, and so is every table that it inserts into. */
  restartsSequences?: boolean;
  /** Its values are real data, which no stored message may quote. */
  hasSamples?: boolean;
  /** Set until a worker has read them. */
  files?: { inline: Record<string, string>; uploads: string[] };
  /** Its inserts get new values for their unique keys, once the tables' keys are known. */
  freshKeys?: boolean;
  invariants?: Invariant[];
  shares?: Share[];
  warnings?: PlanWarning[];
  /** The operation whose successes are a cell's `newOrdersPerMinute`. */
  newOrderOperation?: string;
}

export const INSERT_ID = 'insertId';

export const uniformInt = (min: number, max: number): Generator => ({
  type: 'int',
  min,
  max,
  distribution: { type: 'uniform' },
});
export const variable = (name: string): Generator => ({ type: 'variable', name });
export const constant = (value: Constant): Generator => ({ type: 'constant', value });
export const plus = (name: string, amount: number): Generator => ({
  type: 'formula',
  of: variable(name),
  plus: amount,
});
export const ROW_NUMBER: Generator = { type: 'sequence', start: 1 };

export const inTransaction = (steps: PlanStep[]): PlanStep[] => [
  { sql: ['BEGIN'] },
  ...steps,
  { sql: ['COMMIT'] },
];

export const isReadOnly = (plan: Plan): boolean => plan.operations.every(({ readOnly }) => readOnly);

/** What a plan may depend on beside its options. */
export interface Setting {
  /** The most connections of any cell in the job. */
  connections: number;
}

interface Definition<Schema extends z.ZodObject, Parsed> {
  name: string;
  summary: string;
  options: Schema;
  /** Takes what `options` has parsed. */
  plan(options: Parsed, setting: Setting): Plan;
  /** Its SQL is the user's, which a target can forbid. */
  hasCustomSql?: boolean;
}

export type Workload = Definition<z.ZodObject, Options>;

export const defineWorkload = <Schema extends z.ZodObject>(
  workload: Definition<Schema, z.output<Schema>>,
): Workload => workload as Workload;

/** The counters that a plan's steps add to, in the order of `Scope.counted`. */
export const counterNamesOf = ({ operations }: Plan): string[] => [
  ...new Set(operations.flatMap(({ steps }) => steps.flatMap(({ count = {} }) => Object.keys(count)))),
];

/** Over all the loops of one event. */
export const MAX_LOOP_TURNS = 100_000;
