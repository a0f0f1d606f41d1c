import { randomInt } from 'node:crypto';
import * as z from 'zod';
import { closed, commaListOf, decimal, duration, listOf, name, oneOf, text, whole } from '../input/fields.ts';
import { toMs } from '../input/quantities.ts';
import { inputError, validate } from '../input/validate.ts';
import { LIMITS } from '../limits.ts';
import { formatCount, formatDuration } from '../text/format.ts';
import { countVariants, settleEntry, type WorkloadEntry, workloadEntry } from './workload-entry.ts';

const targetName = text(4000)
  .refine(
    (value) => !value.includes('://'),
    'must be the name of a registered target, not a URL. Register it with "dbswarm target add NAME URL".',
  )
  .pipe(name.out);

const workers = z.union([oneOf(['auto']), whole(1, LIMITS.workers)], {
  error: `must be auto or a whole number from 1 to ${LIMITS.workers}.`,
});

const labels = z
  .record(z.string().regex(/^[\w./-]{1,64}$/, 'must be up to 64 letters, digits and . _ - /'), text(200))
  .refine((value) => Object.keys(value).length <= 20, 'takes at most 20 labels.');

export const jobInput = closed({
  $schema: z.string().optional().describe('For editors; ignored'),
  name: text(200).optional().describe('Default: the names of the workloads'),
  targets: commaListOf(targetName, LIMITS.targets).describe('Registered targets. The first is the reference'),
  workloads: listOf(workloadEntry, LIMITS.cells),
  connections: commaListOf(whole(1, LIMITS.connections), 50).default([16]).describe('Total over all workers'),
  rate: commaListOf(decimal(0.01, LIMITS.rate), 50)
    .nullish()
    .describe('Events a second in total. Absent: as fast as replies come'),
  workers: workers.default('auto'),
  duration: duration(100, LIMITS.durationMs).optional().describe('Measured time of a trial. Default: 30s'),
  events: whole(1, 1e12).nullish().describe('End a trial after this many events'),
  warmup: duration(0, 3_600_000).default('5s').describe('Unmeasured load before each trial'),
  cooldown: duration(0, 3_600_000).default('0s').describe('Idle time between trials'),
  reportInterval: duration(100, 3_600_000)
    .optional()
    .describe('Step of the series. Default: 1s, more past an hour'),
  repeats: whole(1, 100).optional().describe('Trials a cell. Default: 3 with something to compare, else 1'),
  seed: whole(0, Number.MAX_SAFE_INTEGER).optional().describe('Default: random, and recorded'),
  dataset: oneOf(['reuse', 'fresh', 'existing']).default('reuse'),
  driver: oneOf(['direct', 'mysql2']).default('direct'),
  queueTimeout: duration(0, LIMITS.durationMs).default('1h').describe('How long to wait for a busy target'),
  labels: labels.default({}),
});
type JobInput = z.output<typeof jobInput>;

/** A job with every default filled in. It is itself a valid job, and repeats the run. */
export interface JobSpec extends Omit<JobInput, '$schema' | 'workloads'> {
  name: string;
  workloads: WorkloadEntry[];
  rate: number[] | null;
  duration: string;
  events: number | null;
  reportInterval: string;
  repeats: number;
  seed: number;
}

export function parseJobSpec(body: unknown): JobSpec {
  const { $schema: _schema, ...input } = validate(jobInput, body, 'The job');
  const workloads = input.workloads.map((entry, index) => settleEntry(entry, ['workloads', index]));
  const hasSides = input.targets.length > 1 || workloads.some((entry) => countVariants(entry) > 1);
  // With `events`, the duration is only a bound.
  const duration = input.duration ?? (input.events ? '9m' : '30s');
  const spec: JobSpec = {
    name: [...new Set(workloads.map(({ label, use }) => label ?? use))].join(', ').slice(0, 200),
    ...input,
    workloads,
    rate: input.rate ?? null,
    duration,
    events: input.events ?? null,
    reportInterval: input.reportInterval ?? formatDuration(Math.ceil(toMs(duration) / 3_600_000) * 1000),
    repeats: input.repeats ?? (hasSides ? 3 : 1),
    seed: input.seed ?? randomInt(2 ** 31),
  };
  checkSize(spec);
  return spec;
}

export const intervalCount = (spec: JobSpec): number =>
  Math.ceil(toMs(spec.duration) / toMs(spec.reportInterval));

function checkSize(spec: JobSpec): void {
  const variants = spec.workloads.reduce((sum, entry) => sum + countVariants(entry), 0);
  const cells = spec.targets.length * variants * spec.connections.length * (spec.rate?.length ?? 1);
  const check = (count: number, what: string, limit: number, remedy: string): void => {
    if (count <= limit) return;
    const problem = `has ${formatCount(count)} ${what}, and the limit is ${formatCount(limit)}. ${remedy}`;
    throw inputError([], problem, 'The job');
  };
  check(cells, 'cells (targets x variants x connections x rates)', LIMITS.cells, 'Split it.');
  check(cells * spec.repeats, 'trials (cells x repeats)', LIMITS.trials, 'Split it, or lower repeats.');
  check(intervalCount(spec), 'report intervals a trial', LIMITS.intervals, 'Raise reportInterval.');
}
