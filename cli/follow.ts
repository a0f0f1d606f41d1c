import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DbswarmError, failed, messageOf } from '../shared/base/errors.ts';
import { isFinal, liveEveryMs } from '../shared/contract/job-status.ts';
import type { JobResult } from '../shared/contract/result.ts';
import { deliveryLines } from '../shared/reports/highlights.ts';
import { textReport } from '../shared/reports/text-report.ts';
import { type ApiClient, jobPath } from './api-client.ts';
import { KEY_PREFIX } from './embedded/holds.ts';
import { EXIT } from './exit-codes.ts';
import type { Interruption } from './interruption.ts';
import { note, print, printJson } from './output.ts';
import { ProgressDisplay } from './progress-display.ts';
import { type ReportFile, saveReports } from './report-files.ts';

/** After these errors, a submission may have been stored all the same. */
const MAY_HAVE_ARRIVED = ['service_unreachable', 'internal_error'];

/** The jobs that this command started, and that the embedded host cancels without it. */
const ownJobs = new Set<string>();

export const mayGoOn = (id: string): string => `Job ${id} may go on. To stop it: dbswarm cancel ${id}`;

/** Gives up on a job, and adds what becomes of it to the error that ends the command. */
function giveUpOn(
  { service }: ApiClient,
  id: string | undefined,
  error: unknown,
  isOwn = ownJobs.has(id ?? ''),
): unknown {
  const { kind, code } = error instanceof DbswarmError ? error : failed('internal_error', '');
  // A host takes its load with it, and a submission that was refused made no job.
  if (code === 'host_ended' || kind === 'not_found' || (!id && !MAY_HAVE_ARRIVED.includes(code)))
    return error;
  if (isOwn) service.embedded?.giveUp();
  const cancelled = `${id ? `Job ${id}` : 'The job'} is cancelled as soon as the host runs again.`;
  const goesOn = id
    ? mayGoOn(id)
    : 'The job may have started, and may go on. To stop it, find its id with "dbswarm list", and run "dbswarm cancel ID".';
  return new DbswarmError(kind, code, `${messageOf(error)} ${isOwn ? cancelled : goesOn}`);
}

/** The key makes it safe to send again after a network error, and names the job until its id is known. */
export async function submitJob(client: ApiClient, body: unknown, isDetached = false): Promise<JobResult> {
  const key = randomUUID();
  const host = isDetached ? undefined : client.service.embedded;
  host?.own(KEY_PREFIX + key);
  const job = await client
    .request<JobResult>('POST', '/jobs', { body, headers: { 'Idempotency-Key': key }, isRepeatable: true })
    .catch((error) => Promise.reject(giveUpOn(client, undefined, error, Boolean(host))));
  host?.own(job.id);
  if (host) ownJobs.add(job.id);
  return job;
}

export const cancelJob = (client: ApiClient, id: string): Promise<JobResult> =>
  client.request('POST', `${jobPath(id)}/cancel`, { isRepeatable: true });

export interface FollowOptions {
  /** Cancels the job when it fires. */
  signal?: AbortSignal;
  /** Takes the place of the progress display. */
  onPoll?(job: JobResult): void | Promise<void>;
}

/** Quick when the end may be near. Otherwise slow, since a poll takes CPU from a measurement on this machine. */
function pollEveryMs({ progress: { phase, fraction }, spec, cells }: JobResult): number {
  if (phase === 'indexing') return 200;
  return (phase === 'measuring' && fraction < 0.9 ? liveEveryMs(spec) : 500) + 5 * cells.length;
}

/** Polls a job until it ends. */
export async function follow(
  client: ApiClient,
  first: JobResult,
  { signal, onPoll }: FollowOptions = {},
): Promise<JobResult> {
  const display = new ProgressDisplay();
  let job = first;
  let hasCancelled = false;
  try {
    for (let polls = 0; !isFinal(job.status); polls++) {
      const waitMs = hasCancelled ? 100 : Math.min(100 * 1.5 ** polls, pollEveryMs(job));
      await sleep(waitMs, undefined, hasCancelled ? {} : { signal }).catch(() => {});
      if (signal?.aborted && !hasCancelled) {
        hasCancelled = true;
        job = await cancelJob(client, job.id);
      } else job = await client.request('GET', jobPath(job.id));
      if (onPoll) await onPoll(job);
      else if (!isFinal(job.status)) display.show(job.progress);
    }
    return job;
  } catch (error) {
    throw isFinal(job.status) ? error : giveUpOn(client, job.id, error);
  } finally {
    display.clear();
  }
}

export interface EndFlags {
  json?: boolean;
  allowInconclusive?: boolean;
}

export function exitCodeOf(job: JobResult, interruption: Interruption, flags: EndFlags = {}): number {
  if (interruption.exitCode) return interruption.exitCode;
  if (job.status !== 'succeeded') return EXIT.couldNotMeasure;
  if (job.verdict === 'fail') return EXIT.thresholdFailed;
  return job.verdict === 'inconclusive' && !flags.allowInconclusive ? EXIT.inconclusive : EXIT.ok;
}

/** Prints a finished job, and gives the exit code for it. */
export function conclude(job: JobResult, interruption: Interruption, flags: EndFlags): number {
  if (flags.json) printJson(job);
  else if (job.cells.length || job.status === 'succeeded')
    print(textReport({ ...job, error: null, notifications: [] }));
  if (job.error) note(`dbswarm: ${job.error.message}`);
  if (job.status === 'cancelled') note(`dbswarm: Job ${job.id} was cancelled.`);
  for (const line of deliveryLines(job)) note(`dbswarm: ${line}`);
  return exitCodeOf(job, interruption, flags);
}

/** Messages go out just after a job ends, and one that fails should be seen in the job's own log. */
const DELIVERY_PATIENCE_MS = 20_000;

/** Follows a job to its end, writes its reports and prints it. Gives the exit code. */
export async function seeThrough(
  client: ApiClient,
  first: JobResult,
  interruption: Interruption,
  flags: EndFlags,
  reports: ReportFile[],
): Promise<number> {
  let job = await follow(client, first, interruption);
  const untilMs = isFinal(first.status) ? 0 : Date.now() + DELIVERY_PATIENCE_MS;
  const isSending = (): boolean => job.notifications.some(({ status }) => status === 'pending');
  while (isSending() && Date.now() < untilMs && !interruption.exitCode) {
    await sleep(250);
    job = await client.request('GET', jobPath(job.id));
  }
  const exitCode = conclude(job, interruption, flags);
  await saveReports(client, job.id, reports);
  return exitCode;
}
