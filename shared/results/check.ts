import * as z from 'zod';

export const VERDICTS = ['pass', 'fail', 'inconclusive'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** One threshold, held against one cell. */
export const check = z.object({
  check: z.string(),
  cell: z.string(),
  over: z.enum(['all', 'worstInterval']),
  observed: z.number().nullable().describe("The cell's figure: ms for a latency, 0 to 1 for errorRate"),
  ratio: z.number().nullable().describe('For a relative threshold: cell / baseline'),
  bounds: z
    .tuple([z.number(), z.number()])
    .nullable()
    .describe('For a relative threshold: the one-sided bounds on the ratio that decided it'),
  outcome: z.enum(VERDICTS),
  reason: z.string(),
  repeatsNeeded: z.number().nullable().describe('When undecided, and repeats could decide it'),
});
export type Check = z.output<typeof check>;
