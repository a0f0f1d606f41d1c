// A stored job as its users see it.
import { isImported } from '../imports/import-spec.ts';
import { isFinal, type JobRecord } from '../jobs/job-record.ts';
import type { Check } from '../results/check.ts';
import { progressOf } from '../results/progress.ts';
import type { JobResult, JobSummary } from '../results/result.ts';
import { judge } from '../verdicts/judge.ts';
import type { Store } from './store.ts';

export function summaryOf(job: JobRecord): JobSummary {
  const { id, name, labels, targets, status, error, createdAt, startedAt, finishedAt } = job;
  const verdict = status === 'succeeded' ? job.verdict : null;
  return { id, name, labels, targets, status, verdict, error, createdAt, startedAt, finishedAt };
}

/** Checks speak of a whole job, so there are none before its end, and none passes if it was cut short. */
function settled(checks: Check[], { status }: JobRecord): Check[] {
  if (!isFinal(status)) return [];
  return checks.map((check) =>
    status === 'succeeded' || check.outcome !== 'pass'
      ? check
      : {
          ...check,
          outcome: 'inconclusive',
          reason: `${check.reason} It cannot pass, because the job did not succeed.`,
        },
  );
}

export async function viewOf(store: Store, job: JobRecord): Promise<JobResult> {
  const isActive = !isFinal(job.status);
  const spec = await store.jobs.spec(job.id);
  const own = isImported(spec) ? undefined : spec;
  const [cells, baseline, notifications, signals] = await Promise.all([
    isActive && job.course.trialsDone === 0 ? [] : store.results.cells(job),
    own?.baseline ? store.results.baseline(job.id) : null,
    store.deliveries.of(job.id, own?.notify ?? []),
    isActive ? store.signals.get(job.id) : undefined,
  ]);
  const progress = progressOf(job, own, {
    nowMs: Date.now(),
    cancelled: signals?.cancelled ?? false,
    live: signals?.live,
  });
  const { hearings, ...judged } = judge(spec, cells, baseline);
  const checks = settled(
    hearings.map(({ check }) => check),
    job,
  );
  const { estimatedCostUsd } = job;
  return { ...summaryOf(job), spec, progress, estimatedCostUsd, ...judged, checks, notifications };
}
