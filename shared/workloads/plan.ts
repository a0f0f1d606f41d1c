// A workload compiled to data. Built-in and user-written workloads both end here, and one engine runs it.

export type Distribution =
  | { type: 'uniform' }
  | { type: 'gaussian'; iterations: number }
  | { type: 'pareto'; h: number }
  | { type: 'zipfian'; exponent: number }
  | { type: 'special'; iterations: number; bandPercent: number; hotPercent: number };

export type Generator =
  | { type: 'int'; min: number; max: number; distribution: Distribution }
  /** Each `#` becomes a random digit. */
  | { type: 'digits'; pattern: string }
  /** Counts up from `start`: by row while loading, and without repeats across the fleet in a trial. */
  | { type: 'sequence'; start: number }
  | { type: 'offset'; of: string; by: number };

/** Drawn in order, so a generator may refer to a variable before it. */
export type Variables = Record<string, Generator>;

export interface PlanStep {
  draw?: Variables;
  /** With `:name` for a variable. One text, or one per table to `pick` from. */
  sql: string[];
  /** The variable whose value, from 1, chooses among `sql`. */
  pick?: string;
}

export interface Operation {
  name: string;
  weight: number;
  steps: PlanStep[];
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
}

export interface Plan {
  tables: TablePlan[];
  operations: Operation[];
  /** Server-prepared statements, or text. */
  prepared: boolean;
  writes: boolean;
}
