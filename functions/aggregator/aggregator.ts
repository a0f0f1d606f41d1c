import { costUsd } from '../../shared/jobs/cost.ts';
import { type JobPlan, planJob } from '../../shared/jobs/job-plan.ts';
import { type Course, isFinal, type JobRecord, type Step } from '../../shared/jobs/job-record.ts';
import type { TaskOutcome } from '../../shared/jobs/messages.ts';
import { log } from '../../shared/log.ts';
import { LEASE_MS } from '../../shared/store/close-job.ts';
import type { Store } from '../../shared/store/store.ts';
import { afterSetback, afterStep, afterUse, setbackOf } from './absorb.ts';
import { mergeTrial } from './merge-trial.ts';
import { afterLastTrial, keepBaseline } from './steer.ts';

/** Folds what a step's workers left into the job. Called again for the same step, it changes nothing. */
export async function aggregate(
  { jobId, step }: { jobId: string; step: number },
  store: Store,
): Promise<void> {
  // When one worker is lost the host comes here at once, and the others must stop.
  await store.signals.closeStep(jobId, step);
  const job = await store.jobs.get(jobId);
  if (job && !isFinal(job.status) && job.course.step?.number === step) {
    await store.signals.set(jobId, { leaseUntilMs: Date.now() + 3 * LEASE_MS });
    const plan = planJob(await store.jobs.definition(jobId), job.course.probes);
    const course = await absorb(job, job.course.step, plan, store);
    const estimatedCostUsd = costUsd(plan.host, course.stepsTaken, course.usage);
    const next = { ...job, estimatedCostUsd, course: { ...course, step: null } };
    await store.jobs.save(
      course.trialsDone === job.trialsTotal ? await afterLastTrial(store, next, plan) : next,
    );
  }
  await store.tasks.deleteStep(jobId, step);
}

async function absorb(job: JobRecord, step: Step, plan: JobPlan, store: Store): Promise<Course> {
  const states = await store.tasks.states(job.id, step.number);
  const used = afterUse(job.course, step, states, plan);
  const byIndex = new Map(states.map((state) => [state.index, state]));
  const outcomes = Array.from({ length: step.tasks }, (_, index) => byIndex.get(index)?.outcome);
  const setback = setbackOf(outcomes);
  if (setback) {
    log('warn', 'step voided', { jobId: job.id, step: step.number, ...setback });
    if (step.kind === 'trial') await store.results.deleteSeries(job.id, step.cell, step.repeat);
    return afterSetback(used, step, setback, Date.now());
  }
  if (step.kind === 'inspect') await keepBaseline(store, job.id, plan);
  const empty = step.kind === 'trial' ? await mergeTrial(store, job, plan, step) : null;
  const course = afterStep(used, step, outcomes as TaskOutcome[], plan, Date.now());
  return { ...course, emptyCell: course.emptyCell ?? empty };
}
