import { DbswarmError } from '../shared/errors.ts';
import { shown } from '../shared/input/fields.ts';
import { isFinal, type JobRecord } from '../shared/jobs/job-record.ts';
import { progressOf } from '../shared/results/progress.ts';
import type { JobResult, JobSummary } from '../shared/results/result.ts';
import { readJob } from '../shared/store/close-job.ts';
import type { Store } from '../shared/store/store.ts';

export async function findJob(store: Store, id: string): Promise<JobRecord> {
  const job = /^\w{1,64}$/.test(id) ? await readJob(store, id.toUpperCase()) : undefined;
  if (!job) throw new DbswarmError('not_found', 'unknown_job', `There is no job ${shown(id)}.`);
  return job;
}

export function summaryOf(job: JobRecord): JobSummary {
  const { id, name, labels, targets, status, verdict, error, createdAt, startedAt, finishedAt } = job;
  return { id, name, labels, targets, status, verdict, error, createdAt, startedAt, finishedAt };
}

export async function viewOf(store: Store, job: JobRecord): Promise<JobResult> {
  const isActive = !isFinal(job.status);
  const [{ spec }, cells, signals, live] = await Promise.all([
    store.jobs.definition(job.id),
    store.results.cells(job),
    isActive ? store.signals.get(job.id) : undefined,
    isActive ? store.signals.live(job.id) : undefined,
  ]);
  const progress = progressOf(job, spec, { nowMs: Date.now(), cancelled: signals?.cancelled ?? false, live });
  return { ...summaryOf(job), spec, progress, cells, comparisons: [], checks: [] };
}
