import { randomUUID } from 'node:crypto';
import { nextRound } from '../../shared/analysis/assessment.ts';
import { clearLosers } from '../../shared/analysis/setups/losers.ts';
import { pairingFlawOf } from '../../shared/analysis/warnings/pairing-warnings.ts';
import type { Failure } from '../../shared/base/errors.ts';
import { log } from '../../shared/base/log.ts';
import { isFinal } from '../../shared/contract/job-status.ts';
import { costUsd } from '../../shared/planning/fleet.ts';
import { headingOf, type JobPlan, planJob, sidesWith } from '../../shared/planning/job-plan.ts';
import { cellPairingOf } from '../../shared/planning/pairing.ts';
import { isContest, scheduleOf } from '../../shared/planning/trial-order.ts';
import { findBaseline } from '../../shared/service/baselines.ts';
import { LEASE_MS } from '../../shared/service/close-job.ts';
import { currentPlan } from '../../shared/service/current-plan.ts';
import type { JobRecord, RunState, Step } from '../../shared/store/job-record.ts';
import { cellsOfTrial } from '../../shared/store/job-record.ts';
import type { Task, TaskOutcome } from '../../shared/store/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import {
  afterCutActions,
  afterFailure,
  afterPairingFlaw,
  afterStep,
  afterTraffic,
  afterUse,
  stepFailureOf,
} from './apply-step.ts';
import { withHiddenWrites } from './hidden-writes.ts';
import type { MergedSide } from './merge-trial.ts';
import { mergeSide, storeSide } from './merge-trial.ts';

/** How long the job waits while a step's items are deleted. The rest go when a job ends. */
const CLEAR_UP_MS = 60_000;

/** Folds what a step's workers left into the job. Called again for the same step, it changes nothing. */
export async function aggregate(
  { jobId, step }: { jobId: string; step: number },
  store: Store,
): Promise<void> {
  // When one worker is lost the host comes here at once, and the others must stop.
  await store.signals.closeStep(jobId, step);
  const job = await store.jobs.get(jobId);
  if (job && !isFinal(job.status) && job.runState.step?.number === step) {
    await store.signals.set(jobId, { leaseUntilMs: Date.now() + 3 * LEASE_MS });
    const plan = await currentPlan(store, job);
    const runState = await applyStep(job, job.runState.step, plan, store);
    const estimatedCostUsd = costUsd(plan.host, runState.stepsTaken, runState.usage);
    const trialsTotal = job.trialsTotal + runState.added.length - job.runState.added.length;
    const next = { ...job, estimatedCostUsd, trialsTotal, runState: { ...runState, step: null } };
    const isNews = runState.trialsDone > job.runState.trialsDone;
    const follow = runState.trialsDone === trialsTotal ? afterLastTrial : withoutLosers;
    await store.jobs.save(isNews ? await follow(store, next, plan) : next);
  }
  await store.leftovers.clear({ jobId, step }, CLEAR_UP_MS);
}

async function applyStep(job: JobRecord, step: Step, plan: JobPlan, store: Store): Promise<RunState> {
  const states = await store.tasks.states(job.id, step.number);
  const used = afterUse(job.runState, step, states, plan);
  const byIndex = new Map(states.map((state) => [state.index, state]));
  const outcomes = Array.from({ length: step.tasks }, (_, index) => byIndex.get(index)?.outcome);
  const stepFailure = stepFailureOf(outcomes);
  if (stepFailure) {
    log('warn', 'step voided', { jobId: job.id, step: step.number, ...stepFailure });
    if (step.kind === 'trial') await store.results.deleteSeries(job.id, cellsOfTrial(step), step.repeat);
    const hasActions = step.kind === 'trial' && plan.spec.actions;
    const actions = hasActions
      ? await store.tasks.actions({ jobId: job.id, step: step.number, index: 0 })
      : [];
    return afterCutActions(used, actions, stepFailure) ?? afterFailure(used, step, stepFailure, Date.now());
  }
  const done = outcomes as TaskOutcome[];
  const runState = withHiddenWrites(afterStep(used, step, done, plan, Date.now()), done, plan);
  if (step.kind === 'inspect' && !runState.failure)
    await keepBaseline(store, job.id, planJob(plan, [], runState.pairingFacts));
  if (step.kind !== 'trial') return runState;

  const sides: MergedSide[] = [];
  for (const cell of sidesWith(plan, step.cell))
    sides.push(await mergeSide(store, job, plan, step, cell, outcomes[0]));
  const billed = afterTraffic(runState, sides, plan);
  const flaw = pairingFlawOf(plan.spec, sides, step.repeat);
  if (flaw) {
    log('info', 'pairing given up', { jobId: job.id, ...flaw });
    await store.results.deleteSeries(job.id, flaw.cells, step.repeat);
    return afterPairingFlaw({ ...billed, trialsDone: used.trialsDone }, flaw, step.repeat);
  }
  let { emptyCell } = runState;
  for (const side of sides) {
    const empty = await storeSide(store, job, plan, side);
    emptyCell ??= empty;
  }
  return { ...billed, emptyCell };
}

/**
 * Looks when the job has its targets, so that one it queued behind counts. The job keeps a copy, so that
 * its verdict outlives the jobs that it was held against.
 */
async function keepBaseline(store: Store, jobId: string, { spec, cells }: JobPlan): Promise<void> {
  if (!spec.baseline) return;
  await store.results.putBaseline(
    jobId,
    await findBaseline(
      store,
      jobId,
      cells.map((cell) => ({ ...headingOf(cell), ...cellPairingOf(cell) })),
      spec.baseline,
      spec,
    ),
  );
}

/** Between the planned rounds. A threshold is owed all of its cell's trials. */
async function withoutLosers(store: Store, job: JobRecord, plan: JobPlan): Promise<JobRecord> {
  const { added, trialsDone, dropped = {} } = job.runState;
  if (!isContest(plan) || plan.spec.thresholds.length > 0) return job;
  const schedule = scheduleOf(plan, added, dropped);
  const round = schedule[trialsDone]?.repeat ?? 0;
  if (round <= (schedule[trialsDone - 1]?.repeat ?? 0) || round >= plan.spec.repeats || added.length > 0)
    return job;
  const losers = clearLosers(plan, await store.results.cells(job), round);
  const all = { ...Object.fromEntries(losers.map((id) => [id, round])), ...dropped };
  return {
    ...job,
    trialsTotal: scheduleOf(plan, added, all).length,
    runState: { ...job.runState, dropped: all },
  };
}

/** More trials, or a verdict. */
async function afterLastTrial(store: Store, job: JobRecord, plan: JobPlan): Promise<JobRecord> {
  const { spec } = plan;
  if (job.runState.emptyCell) return job;
  const baseline = spec.baseline && (await store.results.baseline(job.id));
  const round = nextRound(plan, await store.results.cells(job), baseline, await store.results.diffs(job));
  const probes = [...job.runState.probes, ...round.probes];
  return {
    ...job,
    verdict: round.verdict,
    cells: planJob(plan, probes, job.runState.pairingFacts).cells.map(({ id }) => id),
    trialsTotal: job.trialsTotal + round.trials.length,
    runState: { ...job.runState, probes, added: [...job.runState.added, ...round.trials] },
  };
}

/** A worker's invocation that failed for good. `error` is Step Functions' name for the cause. */
export interface Loss {
  lost: Task;
  error: string;
}

const CAUSES: Record<string, string> = {
  'Lambda.TooManyRequestsException':
    "Lambda kept throttling a worker. Lower workers, or raise the account's concurrent executions.",
  'Lambda.ResourceNotReadyException':
    'The worker function did not wake from being idle. Try again in a few minutes.',
  'Lambda.ENINotReadyException':
    "The workers' network interface did not become ready. Try again in a few minutes.",
  'Lambda.ENILimitReachedException':
    "The VPC has no network interface left for the workers. Delete unused ones, or raise the account's quota.",
  'Lambda.SubnetIPAddressLimitReachedException':
    "The workers' subnet has no address left. Free some, or give the stack other subnetIds.",
  'Runtime.OutOfMemory':
    "A worker ran out of memory. Raise workers, or workerMemoryMb in the stack's settings.",
};

/**
 * Leaves the cause where the aggregator will find it, and stops the step's other workers. A failed Map
 * may wait for its children, which would go on loading the target for a trial that cannot count.
 */
export async function recordLoss({ lost, error }: Loss, store: Store): Promise<void> {
  log('warn', 'worker lost', { ...lost, error });
  const signals = await store.signals.get(lost.jobId);
  if (!signals || signals.closedStep >= lost.step) return;
  const message = CAUSES[error] ?? `A worker died or never started (${error}). The worker's log has more.`;
  const failure: Failure = { code: 'worker_lost', message };
  // One that never started has no state to write to.
  await store.tasks.claim(lost, randomUUID());
  await store.tasks.report(lost, { state: 'done', outcome: { failure, isTransient: true } });
  await store.signals.closeStep(lost.jobId, lost.step);
}
