import { log } from '../../shared/base/log.ts';
import { listed } from '../../shared/base/text/format.ts';
import { isFinal } from '../../shared/contract/job-status.ts';
import { diffPairs } from '../../shared/planning/diff-pairs.ts';
import { allBut, cellName, differing, nameBy } from '../../shared/planning/factors.ts';
import { cellNamed, headingOf, type JobPlan, sidesWith } from '../../shared/planning/job-plan.ts';
import { outlookOf } from '../../shared/planning/outlook.ts';
import { hasSqlActions } from '../../shared/planning/setups.ts';
import { scheduleOf } from '../../shared/planning/trial-order.ts';
import { closeJob, LEASE_MS } from '../../shared/service/close-job.ts';
import { currentPlan } from '../../shared/service/current-plan.ts';
import { blockerOf } from '../../shared/service/queue.ts';
import type { JobRecord, Step, Work } from '../../shared/store/job-record.ts';
import { AFTER_THE_END, type Instruction } from '../../shared/store/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { addCloudWatchCpu } from './cloudwatch-cpu.ts';
import { type Decision, decide } from './decide.ts';

/** How long a job that has ended spends on what earlier ones left, before its messages go out. */
const SWEEP_MS = 30_000;

const RESTORE_TRIES = 3;

/** Tells the host what to do next. Asked twice, it gives the same answer. */
export async function coordinate({ jobId }: { jobId: string }, store: Store): Promise<Instruction> {
  for (;;) {
    const job = await store.jobs.get(jobId);
    if (!job) return { action: 'done', jobId };
    if (isFinal(job.status)) return afterTheEnd(job, store);
    // Undefined when another writer got in first, which calls for a fresh look.
    const instruction = job.runState.step ? fanOut(jobId, job.runState.step) : await advance(job, store);
    if (instruction) return instruction;
  }
}

/** A job that was closed from outside, as when its host died, has not put its servers back. */
async function afterTheEnd(job: JobRecord, store: Store): Promise<Instruction> {
  const { id: jobId, runState } = job;
  const { restoresLeft = 0 } = runState;
  if (restoresLeft === 0 || (await store.waysBack.ofJob(jobId)).length === 0)
    return { action: 'done', jobId };
  await store.jobs.save({ ...job, runState: { ...runState, restoresLeft: restoresLeft - 1 } });
  return fanOut(jobId, { number: AFTER_THE_END, tasks: job.targets.length });
}

async function advance(job: JobRecord, store: Store): Promise<Instruction | undefined> {
  const jobId = job.id;
  const plan = await currentPlan(store, job);
  let decision: Decision = decide(job, plan, {
    nowMs: Date.now(),
    cancelled: (await store.signals.get(jobId))?.cancelled ?? true,
    blocker: job.status === 'queued' ? await blockerOf(store, jobId, plan) : undefined,
    isWoken: store.bell.reachesAll,
    hasActionInForce:
      hasSqlActions(plan.spec) && (await store.waysBack.ofJob(jobId)).some(({ action }) => action),
  });
  const hasSucceeded = decision.action === 'close' && decision.status === 'succeeded';
  if (hasSucceeded && !(await addCloudWatchCpu(store, job, plan.targets)))
    decision = { action: 'wait', seconds: 30 };

  if (decision.action === 'close') {
    log('info', 'job ended', { jobId, status: decision.status, error: decision.error });
    if (!(await closeJob(store, job, decision.status, decision.error))) return undefined;
    await store.leftovers.sweep(jobId, SWEEP_MS);
    return { action: 'done', jobId };
  }
  const idleMs = decision.action === 'wait' ? decision.seconds * 1000 : 0;
  await store.signals.set(jobId, { leaseUntilMs: Date.now() + idleMs + LEASE_MS });
  if (decision.action === 'wait') return { ...decision, jobId };

  const step: Step = {
    ...decision.work,
    number: job.runState.stepsTaken + 1,
    about: subjectOf(decision.work, plan),
  };
  const saved = await store.jobs.save({
    ...job,
    status: step.kind === 'trial' || job.status === 'running' ? 'running' : 'preparing',
    startedAt: job.startedAt ?? new Date().toISOString(),
    runState: {
      ...job.runState,
      step,
      stepsTaken: step.number,
      outlook: outlookOf(
        plan,
        scheduleOf(plan, job.runState.added, job.runState.dropped),
        job.runState.trialsDone,
      ),
      ...((step.kind === 'change' || (step.kind === 'trial' && hasSqlActions(plan.spec))) && {
        restoresLeft: RESTORE_TRIES,
      }),
    },
  });
  log('info', 'step begins', { jobId, step });
  return saved && fanOut(jobId, step);
}

function subjectOf(work: Work, plan: JobPlan): string {
  if (!('cell' in work)) return plan.spec.targets.join(', ');
  if (work.kind === 'diff') return Object.values(diffPairs(plan)[work.pair]?.names ?? {}).join(' against ');
  const cell = cellNamed(plan, work.cell);
  if (work.kind === 'change')
    return `${cell.target.name} ${work.setups.length ? `to ${listed(work.setups, 3)}` : 'back, to load its data'}`;
  if (work.kind !== 'trial') return cell.target.name;
  const sides = sidesWith(plan, cell.id).map(headingOf);
  if (sides.length === 1) return cellName(headingOf(cell));
  const varied = differing(sides);
  const names = listed(
    sides.map((side) => nameBy(side, varied)),
    3,
  );
  const how = cell.pairing.turnMs ? 'in turns' : 'together';
  return [`${names} ${how}`, nameBy(headingOf(cell), allBut(...varied), 'short')].join(', ');
}

function fanOut(jobId: string, { number: step, tasks }: Pick<Step, 'number' | 'tasks'>): Instruction {
  return {
    action: 'work',
    jobId,
    step,
    tasks: Array.from({ length: tasks }, (_, index) => ({ jobId, step, index })),
  };
}
