import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isFinal } from '../shared/jobs/job-record.ts';
import { textReport } from '../shared/reports/text-report.ts';
import type { JobResult } from '../shared/results/result.ts';
import { type ApiClient, jobPath } from './api-client.ts';
import { EXIT } from './exit-codes.ts';
import type { Interruption } from './interruption.ts';
import { note, print, printJson } from './output.ts';
import { ProgressDisplay } from './progress-display.ts';

/** The key makes it safe to send again after a network error. */
export const submitJob = (client: ApiClient, job: unknown): Promise<JobResult> =>
  client.request('POST', '/jobs', {
    body: job,
    headers: { 'Idempotency-Key': randomUUID() },
    isRepeatable: true,
  });

export const cancelJob = (client: ApiClient, id: string): Promise<JobResult> =>
  client.request('POST', `${jobPath(id)}/cancel`, { isRepeatable: true });

export interface FollowOptions {
  /** Cancels the job when it fires. */
  signal?: AbortSignal;
  /** Takes the place of the progress display. */
  onPoll?(job: JobResult): void | Promise<void>;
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
      // Quick at first, and while cancelling, when the end is likely near.
      const waitMs = hasCancelled ? 100 : Math.min(100 + 50 * polls, 500 + 5 * job.cells.length);
      await sleep(waitMs, undefined, hasCancelled ? {} : { signal }).catch(() => {});
      if (signal?.aborted && !hasCancelled) {
        hasCancelled = true;
        job = await cancelJob(client, job.id);
      } else job = await client.request('GET', jobPath(job.id));
      if (onPoll) await onPoll(job);
      else if (!isFinal(job.status)) display.show(job.progress);
    }
    return job;
  } finally {
    display.clear();
  }
}

export function exitCodeOf(job: JobResult, interruption: Interruption): number {
  return interruption.exitCode ?? (job.status === 'succeeded' ? EXIT.ok : EXIT.couldNotMeasure);
}

/** Prints a finished job, and gives the exit code for it. */
export function conclude(job: JobResult, interruption: Interruption, options: { json?: boolean }): number {
  if (options.json) printJson(job);
  else if (job.cells.length) print(textReport({ ...job, error: null }));
  if (job.error) note(`dbswarm: ${job.error.message}`);
  if (job.status === 'cancelled') note(`dbswarm: Job ${job.id} was cancelled.`);
  return exitCodeOf(job, interruption);
}
