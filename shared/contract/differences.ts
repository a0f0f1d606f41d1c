// What `diff` finds: the ways other than speed in which two sides treat the same statement.

import * as z from 'zod';

export const DIFFS = ['plans', 'results'] as const;

/** From the most urgent. */
export const DIFFERENCE_KINDS = ['error', 'result', 'plan'] as const;

const sides = {
  cell: z.string().describe('Of cells that differ only in their load, the first'),
  reference: z.string().describe('The cell that it is held against'),
};

const steps = z.array(z.string());

export const difference = z.object({
  kind: z.enum(DIFFERENCE_KINDS),
  operation: z.string(),
  sql: z.string().describe('With its variables by name. A long one is cut'),
  ...sides,
  message: z.string(),
  plans: z
    .object({ cell: steps, reference: steps })
    .nullable()
    .describe('Of a plan: how each table is read, in the order of the join'),
  ratio: z
    .number()
    .nullable()
    .describe("The operation's median latency, cell / reference, once it is measured"),
});
export type Difference = z.output<typeof difference>;

const operations = z.array(z.string());

/** How far the diff of two sides went. */
export const diffCoverage = z.object({
  ...sides,
  names: z.object({ cell: z.string(), reference: z.string() }).describe('What sentences call the two'),
  plans: z.number().describe('Statements whose plans were compared'),
  results: z.number().describe('Sampled reads whose results were compared'),
  unrepeatable: operations.describe('Operations with a read that does not agree with itself'),
  unchecked: operations.describe('Operations with a statement that was too slow or could not be compared'),
  leftOut: operations.describe('Operations that a side refuses, and that no side is measured with'),
});
export type DiffCoverage = z.output<typeof diffCoverage>;

/** What a worker stores of one pair. */
export interface DiffRecord extends DiffCoverage {
  /** The same two sides under each of the job's loads, as [cell, reference]. */
  cells: [string, string][];
  found: Pick<Difference, 'kind' | 'operation' | 'sql' | 'message' | 'plans'>[];
  refusedByBoth: { operation: string; message: string }[];
  /** By operation, for an error that only a trial shows. */
  statements: Record<string, string>;
}

/** Those that `differences == 0` counts. Another plan may well be a better one. */
export const isBlocking = ({ kind }: Pick<Difference, 'kind'>): boolean => kind !== 'plan';
