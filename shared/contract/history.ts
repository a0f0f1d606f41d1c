import { z } from 'zod';
import { closed, listOf, text, whole } from '../base/input/fields.ts';
import { COMPARED_METRICS } from './findings.ts';
import { jobSummary } from './result.ts';

export const labelFilters = listOf(
  text(300).pipe(z.string().regex(/^[^=]+=./, 'must look like key=value.')),
  20,
)
  .optional()
  .describe('key=value. All must match');

export const historyQuery = closed({
  name: text(200).describe('Of the jobs'),
  label: labelFilters,
  limit: whole(1, 100).default(30).describe('How many of the newest jobs that succeeded'),
});
export type HistoryQuery = z.output<typeof historyQuery>;

const series = z.object({
  cell: z.string().describe("Its id. For a capacity search, that of the search's first cell"),
  target: z.string(),
  load: z
    .string()
    .describe(
      'Its workload, options, connections and rate. Equal for cells that differ only in their target',
    ),
  metric: z.enum(COMPARED_METRICS),
  objective: z
    .string()
    .nullable()
    .describe('Set for a capacity search, whose tps is the highest rate that held this'),
  unit: z.string(),
  headline: z.boolean().describe('Its metric is the one that sums up the cell: tps, or p99 under a rate'),
  points: z.array(
    z.object({
      job: z.string(),
      value: z.number(),
      interval: z
        .tuple([z.number(), z.number()])
        .nullable()
        .describe("For tps: 95%, from the job's own trials"),
      warnings: z.array(z.string()).describe("The codes of the cell's warnings"),
    }),
  ),
});
export type HistorySeries = z.output<typeof series>;

export const history = z.object({
  jobs: z.array(jobSummary).describe('Oldest first, as the points are'),
  series: z.array(series).describe('Those of the newest job come first'),
});
export type History = z.output<typeof history>;
