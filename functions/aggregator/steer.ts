// Where results change a job's plan: the baseline at its start, and more trials or a verdict at its end.
import { type JobPlan, planJob } from '../../shared/jobs/job-plan.ts';
import type { JobRecord } from '../../shared/jobs/job-record.ts';
import { headingOf } from '../../shared/results/cell-result.ts';
import { findBaseline } from '../../shared/store/find-baseline.ts';
import type { Store } from '../../shared/store/store.ts';
import { nextRound } from '../../shared/verdicts/next-round.ts';

/**
 * Looks when the job has its targets, so that one it queued behind counts. The job keeps a copy, so that
 * its verdict outlasts the jobs that it was held against.
 */
export async function keepBaseline(store: Store, jobId: string, { spec, cells }: JobPlan): Promise<void> {
  if (!spec.baseline) return;
  await store.results.putBaseline(
    jobId,
    await findBaseline(store, jobId, cells.map(headingOf), spec.baseline),
  );
}

export async function afterLastTrial(store: Store, job: JobRecord, plan: JobPlan): Promise<JobRecord> {
  const { spec } = plan;
  if (job.course.emptyCell || (spec.thresholds.length === 0 && !spec.capacity)) return job;
  const baseline = spec.baseline && (await store.results.baseline(job.id));
  const round = nextRound(plan, await store.results.cells(job), baseline);
  const probes = [...job.course.probes, ...round.probes];
  return {
    ...job,
    verdict: round.verdict,
    cells: planJob(plan, probes).cells.map(({ id }) => id),
    trialsTotal: job.trialsTotal + round.trials.length,
    course: { ...job.course, probes, added: [...job.course.added, ...round.trials] },
  };
}
