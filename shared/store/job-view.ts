// A stored job as its users see it.
import { isFinal, type JobRecord } from '../jobs/job-record.ts';
import { progressOf } from '../results/progress.ts';
import type { JobResult, JobSummary } from '../results/result.ts';
import type { Store } from './store.ts';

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
