// The public shape of a job and its figures. Fields may be added, never renamed or removed.
import * as z from 'zod';
import { STATUSES } from '../jobs/job-record.ts';
import type { JobSpec } from '../jobs/job-spec.ts';
import { failure, serverInfo } from '../targets/server-info.ts';

const count = z.number();
const known = z.number().nullable();
const options = z.record(z.string(), z.unknown());
const byCode = z.record(z.string(), count);

const latencyMs = z.object({
  min: known,
  mean: known,
  p50: known,
  p75: known,
  p90: known,
  p95: known,
  p99: known,
  p999: known,
  max: known,
});
export type LatencyMs = z.output<typeof latencyMs>;

const queries = z.object({ read: count, write: count, other: count, total: count }).nullable();

const figures = z.object({
  seconds: z.number(),
  events: count.describe('Events that succeeded'),
  tps: z.number(),
  qps: known,
  queries,
  emptyReads: known.describe('Reads that found no rows'),
  emptyWrites: known.describe('Writes that changed no rows. They count as `other` queries'),
  http: z.object({ statuses: byCode, bytesRead: count, bytesWritten: count }).nullable(),
  errors: z.object({ total: count, byCode }),
  errorRate: known.describe('Failed / (succeeded + failed), from 0 to 1'),
  retries: count,
  retriesByCode: byCode,
  reconnects: count,
  unfinished: count.describe('Events still running at the end'),
  oldestUnfinishedMs: known,
  unsent: count.describe('With a rate: arrivals that found no free connection before the end'),
  latencyMs,
  serviceMs: latencyMs.nullable().describe('With a rate: latency without the wait for a free connection'),
});
export type Figures = z.output<typeof figures>;

const generator = z.object({
  workers: count,
  cpuSeconds: known.describe('Of all workers, in the measured window'),
  startSkewMs: known.describe('From the first worker to start to the last'),
  busy: known.describe("The busiest worker's share of time not spent waiting, from 0 to 1"),
  latenessMs: latencyMs.nullable().describe('With a rate: the delay that the generator itself added'),
  roundTripMs: z.object({ min: z.number(), max: z.number() }).nullable().describe('Over the workers'),
});
export type GeneratorFigures = z.output<typeof generator>;

const warning = z.object({ code: z.string(), message: z.string() });
export type Warning = z.output<typeof warning>;

const trialResult = figures.extend({
  repeat: count.describe('From 0'),
  startedAt: z.string().describe('When its measured window began'),
  generator,
  longestOutageMs: z.number().describe('The longest that a connection was down'),
});
export type TrialResult = z.output<typeof trialResult>;

export const cellHeading = z.object({
  id: z.string().describe('The same for the same cell in any job'),
  target: z.string(),
  workload: z.string().describe('Its label, else its name'),
  use: z.string().describe("The workload's name"),
  options,
  varied: options.describe('The options that `vary` set'),
  connections: count,
  rate: known,
});
export type CellHeading = z.output<typeof cellHeading>;

const cellResult = cellHeading.extend({
  ...figures.shape,
  generator,
  trials: z.array(trialResult),
  operations: z.array(figures.extend({ name: z.string() })),
  server: serverInfo,
  warnings: z.array(warning),
});
export type CellResult = z.output<typeof cellResult>;

export const seriesPoint = z.object({
  cell: z.string(),
  repeat: count,
  endSeconds: z.number().describe('From the start of the measured window to the end of this interval'),
  seconds: z.number(),
  events: count,
  tps: z.number(),
  qps: known,
  queries,
  errors: count,
  retries: count,
  reconnects: count,
  unfinished: count,
  unsent: count,
  latencyMs: latencyMs.describe('Percentiles are accurate to 1%'),
});
export type SeriesPoint = z.output<typeof seriesPoint>;

const progress = z.object({
  phase: z.enum([
    'queued',
    'checking',
    'loading',
    'indexing',
    'connecting',
    'warmup',
    'measuring',
    'cooldown',
    'cancelling',
    'done',
  ]),
  message: z.string(),
  fraction: z.number().describe('Of the load while loading, else of all trials'),
  trialsDone: count,
  trialsTotal: count,
  cell: z.string().nullable(),
  tps: known.describe('In the latest interval'),
  p95Ms: known,
});
export type Progress = z.output<typeof progress>;

export const jobSummary = z.object({
  id: z.string(),
  name: z.string(),
  labels: z.record(z.string(), z.string()),
  targets: z.array(z.string()),
  status: z.enum(STATUSES),
  verdict: z.enum(['pass', 'fail', 'inconclusive']).nullable(),
  error: failure.nullable(),
  createdAt: z.string(),
  startedAt: z.string().nullable(),
  finishedAt: z.string().nullable(),
});
export type JobSummary = z.output<typeof jobSummary>;

export const jobResult = jobSummary.extend({
  spec: z.custom<JobSpec>().meta({ type: 'object', description: 'The job, with its defaults filled in' }),
  progress,
  cells: z.array(cellResult).describe('Those with a finished trial'),
  comparisons: z.array(z.never()),
  checks: z.array(z.never()),
});
export type JobResult = z.output<typeof jobResult>;

export interface Page<Item> {
  items: Item[];
  /** Pass it as `cursor` for more. A page can be short, or empty, and not the last. */
  nextCursor: string | null;
}

export const pageOf = (item: z.ZodType) =>
  z.object({ items: z.array(item), nextCursor: z.string().nullable() });
