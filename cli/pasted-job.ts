// What `dbswarm sysbench` and `dbswarm wrk` share: their stdout is the original's, and all else goes to stderr.
import type { DryRun } from '../shared/contract/dry-run.ts';
import type { JobResult } from '../shared/contract/result.ts';
import { planReport } from '../shared/reports/plan-report.ts';
import type { ApiClient } from './api-client.ts';
import { EXIT } from './exit-codes.ts';
import { exitCodeOf, type FollowOptions, follow, submitJob } from './follow.ts';
import type { Interruption } from './interruption.ts';
import { note, print, printJson } from './output.ts';

export async function printPlan(client: ApiClient, job: object, json: boolean): Promise<number> {
  const plan = await client.request<DryRun>('POST', '/jobs', {
    body: job,
    query: { dryRun: 'true' },
    isRepeatable: true,
  });
  if (json) printJson(plan);
  else print(planReport(plan));
  return EXIT.ok;
}

export async function runJob(client: ApiClient, job: object, options: FollowOptions): Promise<JobResult> {
  return follow(client, await submitJob(client, job), options);
}

export function remarkOn(job: JobResult, interruption: Interruption): number {
  for (const { message } of job.cells.flatMap((cell) => cell.warnings)) note(`Warning: ${message}`);
  if (job.error) note(`dbswarm: ${job.error.message}`);
  else
    note(job.status === 'cancelled' ? `dbswarm: Job ${job.id} was cancelled.` : `Stored as job ${job.id}.`);
  return exitCodeOf(job, interruption);
}
