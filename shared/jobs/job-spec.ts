import { randomInt } from 'node:crypto';
import * as z from 'zod';
import {
  closed,
  commaListOf,
  decimal,
  duration,
  listOf,
  name,
  oneOf,
  refuse,
  text,
  toggle,
  whole,
} from '../input/fields.ts';
import { toMs } from '../input/quantities.ts';
import { inputError, validate } from '../input/validate.ts';
import { LIMITS } from '../limits.ts';
import { formatCount, formatDuration } from '../text/format.ts';
import { type BaselineChoice, baselineInput } from '../verdicts/baseline-input.ts';
import { type Capacity, capacityInput } from '../verdicts/capacity-input.ts';
import { isRelative, thresholdInput } from '../verdicts/threshold.ts';
import { labels } from './labels.ts';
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

const channelName = text(4000)
  .refine(
    (value) => !value.includes('://'),
    'must be the name of a registered channel, not a URL. Register it with "dbswarm channel add NAME URL".',
  )
  .transform((value) => value.replace(/^#/, ''))
  .pipe(name.out);

/** A list that may also be empty, as it is in a spec with its defaults filled in. */
const optionalList = <Item>(list: z.ZodType<Item[]>) =>
  z
    .preprocess((input) => (Array.isArray(input) && input.length === 0 ? undefined : input), list.nullish())
    .optional()
    .transform((items) => items ?? []);

const USUAL_MAX_REPEATS = 15;

/** "50,100" is two rates, but "2,500" may be one. Few ladders have a step of twenty times. */
function refuseThousands(input: unknown, context: z.RefinementCtx): unknown {
  const [, first, second] = /^(\d\d?),([1-9]\d\d)$/.exec(typeof input === 'string' ? input.trim() : '') ?? [];
  return Number(second) >= 20 * Number(first)
    ? refuse(context, `is ambiguous: write ${first}${second} for one rate, or "${first}, ${second}" for two.`)
    : input;
}

export const jobInput = closed({
  $schema: z.string().optional().describe('For editors; ignored'),
  name: text(200).optional().describe('Default: the names of the workloads'),
  targets: commaListOf(targetName, LIMITS.targets).describe('Registered targets. The first is the reference'),
  workloads: listOf(workloadEntry, LIMITS.cells),
  connections: commaListOf(whole(1, LIMITS.connections), 50).default([16]).describe('Total over all workers'),
  rate: z
    .preprocess(refuseThousands, commaListOf(decimal(0.01, LIMITS.rate), 50))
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
  repeats: whole(1, LIMITS.repeats)
    .optional()
    .describe('Trials a cell. Default: 3 with something to compare, else 1'),
  maxRepeats: whole(1, LIMITS.repeats)
    .optional()
    .describe(
      `Repeats are added up to this while a relative threshold is undecided. Default: ${USUAL_MAX_REPEATS}`,
    ),
  seed: whole(0, Number.MAX_SAFE_INTEGER).optional().describe('Default: random, and recorded'),
  dataset: oneOf(['reuse', 'fresh', 'existing']).default('reuse'),
  loadOnly: toggle.default(false).describe('Load the data, and run no trials'),
  driver: oneOf(['direct', 'mysql2']).default('direct'),
  queueTimeout: duration(0, LIMITS.durationMs).default('1h').describe('How long to wait for a busy target'),
  thresholds: optionalList(listOf(thresholdInput, LIMITS.thresholds)),
  baseline: baselineInput.nullish().describe('Stored jobs to compare with. Absent: the first target'),
  capacity: capacityInput.nullish().describe('Search for the highest rate that holds an objective'),
  labels: labels.default({}),
  notify: optionalList(commaListOf(channelName, 10)).describe('Registered Slack channels'),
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
  maxRepeats: number;
  baseline: BaselineChoice | null;
  capacity: Capacity | null;
  seed: number;
}

export function parseJobSpec(body: unknown): JobSpec {
  const { $schema: _schema, ...input } = validate(jobInput, body, 'The job');
  const workloads = input.workloads.map((entry, index) => settleEntry(entry, ['workloads', index]));
  const hasSides = input.targets.length > 1 || workloads.some((entry) => countVariants(entry) > 1);
  const repeats = input.repeats ?? ((hasSides || input.baseline) && !input.capacity ? 3 : 1);
  const cells = countCells({ ...input, workloads });
  const mostRepeats = input.thresholds.some(isRelative)
    ? Math.min(USUAL_MAX_REPEATS, Math.floor(LIMITS.trials / cells))
    : 0;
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
    repeats,
    maxRepeats: input.maxRepeats ?? Math.max(repeats, mostRepeats),
    baseline: input.baseline ?? null,
    capacity: input.capacity ?? null,
    seed: input.seed ?? randomInt(2 ** 31),
  };
  checkFit(spec);
  checkSize(spec, cells);
  return spec;
}

export const intervalCount = (spec: JobSpec): number =>
  Math.ceil(toMs(spec.duration) / toMs(spec.reportInterval));

/** The most trials that one of the submitted cells can lead to. */
export function trialLimitOf({ loadOnly, capacity, thresholds, repeats, maxRepeats }: JobSpec): number {
  if (loadOnly) return 0;
  if (capacity) return repeats * (1 + LIMITS.capacitySteps);
  return thresholds.some(isRelative) ? maxRepeats : repeats;
}

function countCells(
  job: Pick<JobInput, 'targets' | 'connections' | 'rate'> & Pick<JobSpec, 'workloads'>,
): number {
  const variants = job.workloads.reduce((sum, entry) => sum + countVariants(entry), 0);
  return job.targets.length * variants * job.connections.length * (job.rate?.length ?? 1);
}

function checkFit(spec: JobSpec): void {
  if (spec.maxRepeats < spec.repeats)
    throw inputError(['maxRepeats'], `must be at least repeats, which is ${spec.repeats}.`);
  if (
    spec.loadOnly &&
    (spec.thresholds.length || spec.capacity || spec.baseline || spec.dataset === 'existing')
  )
    throw inputError(
      ['loadOnly'],
      'only loads data, so it cannot go with thresholds, baseline, capacity or dataset: existing.',
    );
  if (!spec.capacity) return;
  const clash = (['rate', 'events', 'baseline'] as const).find((key) => spec[key]);
  if (clash)
    throw inputError(
      [clash],
      'cannot go with capacity, which chooses its own rates and runs each for the duration.',
    );
  const index = spec.thresholds.findIndex((threshold) => isRelative(threshold) || threshold.where?.rate);
  if (index >= 0)
    throw inputError(
      ['thresholds', index],
      'cannot name a baseline or a rate in a capacity search. It applies at the rate that is found.',
    );
}

function checkSize(spec: JobSpec, cells: number): void {
  const check = (count: number, what: string, limit: number, remedy: string): void => {
    if (count <= limit) return;
    const problem = `has ${formatCount(count)} ${what}, and the limit is ${formatCount(limit)}. ${remedy}`;
    throw inputError([], problem, 'The job');
  };
  check(cells, 'cells (targets x variants x connections x rates)', LIMITS.cells, 'Split it.');
  check(cells * spec.repeats, 'trials (cells x repeats)', LIMITS.trials, 'Split it, or lower repeats.');
  if (spec.capacity) {
    check(
      cells * (1 + LIMITS.capacitySteps),
      'cells with all the steps of its searches',
      LIMITS.cells,
      'Split it.',
    );
  }
  const remedy = `Split it, or lower ${spec.capacity ? 'repeats' : 'maxRepeats'}.`;
  check(cells * trialLimitOf(spec), 'trials with all that it may add', LIMITS.trials, remedy);
  check(intervalCount(spec), 'report intervals a trial', LIMITS.intervals, 'Raise reportInterval.');
}
