// What `dbswarm sysbench`, `pgbench` and `wrk` share: their stdout is the original's, and all else goes to stderr.

import type { Command } from 'commander';
import { ApiError } from '../../api/client/api-error.ts';
import type { Job, WaitOptions } from '../../api/client/client.ts';
import type { JobResult, SeriesPoint } from '../../shared/contract/result.ts';
import { brokenInvariantLines } from '../../shared/reports/model/self-checks.ts';
import { exitingWith } from '../commands/define.ts';
import { exitCodeOf, follow, submitJob } from '../follow.ts';
import { type Interruption, note } from '../process.ts';
import type { Service } from '../service.ts';

export async function runJob(client: Service, job: Job, options: WaitOptions): Promise<JobResult> {
  return follow(client, await submitJob(client, job), options);
}

/** On AWS, a run that ends by its events must fit in one worker's life, which the default duration does. */
export const runUntimed = (spec: Job, run: (spec: Job) => Promise<JobResult>): Promise<JobResult> =>
  run(spec).catch((error) => {
    if (error instanceof ApiError && error.message.startsWith('With events'))
      return run({ ...spec, duration: undefined });
    throw error;
  });

export const hasBegun = ({ cells, progress }: JobResult): boolean =>
  cells.length > 0 || ['warmup', 'measuring'].includes(progress.phase);

/** Each call gives the whole intervals that have closed since the last. */
export function intervalReader(client: Service, seconds: number): (job: JobResult) => Promise<SeriesPoint[]> {
  let readSeconds = 0;
  return async ({ id }) => {
    const points = (await client.jobs.series(id)).filter(
      (point) => point.endSeconds > readSeconds && point.seconds >= seconds,
    );
    readSeconds = points.at(-1)?.endSeconds ?? readSeconds;
    return points;
  };
}

/** The service's messages name a job's keys. Someone who pasted a command line has only its flags. */
export interface Wording {
  /** The flag for each key that advice tells the user to change. */
  flags: Record<string, string>;
  phrases: [said: RegExp, meant: string][];
}

const VERBS: Record<string, string> = {
  Add: 'Raise',
  add: 'raise',
  'Use fewer': 'Lower',
  'use fewer': 'lower',
};
const ADVICE =
  /\b([Ll]ower|[Rr]aise|[Aa]dd|[Uu]se fewer)( (?:the )?\w+(?:(?:,| or) (?!or |lower|raise|add)\w+)*)/g;

export function inFlags(message: string, { flags, phrases }: Wording): string {
  const reworded = phrases.reduce((text, [said, meant]) => text.replace(said, meant), message);
  return reworded.replace(ADVICE, (whole, verb: string, rest: string) => {
    const named = rest.replace(
      /(?:the )?(\w+)/g,
      (word, key) => (Object.hasOwn(flags, key) && flags[key]) || word,
    );
    return named === rest ? whole : (VERBS[verb] ?? verb) + named;
  });
}

export function remarkOn(job: JobResult, interruption: Interruption, wording: Wording): number {
  for (const line of brokenInvariantLines(job)) note(`dbswarm: ${line}`);
  for (const { message } of job.cells.flatMap((cell) => cell.warnings))
    note(`Warning: ${inFlags(message, wording)}`);
  if (job.error) note(`dbswarm: ${inFlags(job.error.message, wording)}`);
  else
    note(job.status === 'cancelled' ? `dbswarm: Job ${job.id} was cancelled.` : `Stored as job ${job.id}.`);
  return exitCodeOf(job, interruption);
}

export async function withWording<Result>(wording: Wording, work: Promise<Result>): Promise<Result> {
  return work.catch((error) => {
    if (error instanceof Error) error.message = inFlags(error.message, wording);
    throw error;
  });
}

/** They read their own arguments, in their originals' grammar. */
export const pastedCommand = (action: (args: string[]) => Promise<number>) => (command: Command) =>
  command.argument('[args...]').allowUnknownOption().helpOption(false).action(exitingWith(action));
