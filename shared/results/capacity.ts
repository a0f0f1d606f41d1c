import * as z from 'zod';

const capacityStep = z.object({
  rate: z.number(),
  cell: z.string().describe('The cell that holds its figures'),
  observed: z.number().nullable().describe("The objective's figure"),
  held: z.boolean(),
  reason: z.string(),
});
export type CapacityStep = z.output<typeof capacityStep>;

/** One search: a target, a workload variant and a number of connections. */
export const capacityResult = z.object({
  from: z.string().describe('The cell without a rate, whose throughput the search starts from'),
  slo: z.string(),
  rate: z.number().nullable().describe('The highest that held. Null if none has'),
  cell: z.string().nullable().describe('The cell at that rate'),
  steps: z.array(capacityStep).describe('In the order they ran'),
  sentence: z.string(),
});
export type CapacityResult = z.output<typeof capacityResult>;
