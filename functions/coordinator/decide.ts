// The life of a job: queue, inspect the targets, and diff them if asked to. Then load data, change setups and run
// trials in turn. Whatever ends it, a server that it has changed is put back first.

import { type Failure, must } from '../../shared/base/errors.ts';
import { toMs } from '../../shared/base/input/quantities.ts';
import type { FinalStatus } from '../../shared/contract/job-status.ts';
import { diffPairs } from '../../shared/planning/diff-pairs.ts';
import { workerSetsOf } from '../../shared/planning/fleet.ts';
import { type Cell, datasetKey, type JobPlan, sidesWith } from '../../shared/planning/job-plan.ts';
import { setupsFor } from '../../shared/planning/server-changes.ts';
import { isSwitching, setupsOf } from '../../shared/planning/setups.ts';
import { type PlannedTrial, scheduleOf } from '../../shared/planning/trial-order.ts';
import { wallTimesOf } from '../../shared/planning/trial-timing.ts';
import type { Blocker } from '../../shared/service/queue.ts';
import type { JobRecord, RunState, Work } from '../../shared/store/job-record.ts';

export interface Situation {
  nowMs: number;
  cancelled: boolean;
  blocker?: Blocker | undefined;
  /** The host wakes a waiting job when the one that it is behind has left. */
  isWoken?: boolean;
  /** The last trial's leader did not revert it. */
  hasActionInForce?: boolean;
}

export type Decision =
  | { action: 'close'; status: FinalStatus; error: Failure | null }
  | { action: 'wait'; seconds: number; behind?: string | undefined }
  | { action: 'work'; work: Work };

const MAX_LOADERS = 32;

const isReady = ({ ready }: RunState, cell: Cell): boolean => ready.includes(datasetKey(cell));

/** What the job works towards next. One that only loads is done once all its data is ready. */
function nextTrial(runState: RunState, plan: JobPlan): PlannedTrial | undefined {
  if (!plan.spec.loadOnly) return scheduleOf(plan, runState.added, runState.dropped)[runState.trialsDone];
  const cell = plan.cells.find((some) => !isReady(runState, some));
  return cell && { cell, repeat: 0 };
}

function endingOf(runState: RunState, isDone: boolean, isCancelled: boolean): Decision | undefined {
  const { failure, emptyCell } = runState;
  const close = (status: FinalStatus, error: Failure | null): Decision => ({
    action: 'close',
    status,
    error,
  });
  if (failure?.code === 'not_restored') return close('failed', failure);
  if (isDone) return close(emptyCell ? 'failed' : 'succeeded', emptyCell);
  if (isCancelled) return close('cancelled', null);
  return failure ? close('failed', failure) : undefined;
}

export function decide(job: JobRecord, plan: JobPlan, situation: Situation): Decision {
  const { runState } = job;
  const trial = nextTrial(runState, plan);
  const ending = endingOf(runState, !trial, situation.cancelled);
  if ((ending || situation.hasActionInForce) && runState.restoresLeft)
    return { action: 'work', work: { kind: 'restore', tasks: plan.targets.length } };
  if (ending || !trial) return must(ending, 'an ending');
  if (situation.blocker) return waitInLine(job, plan, situation.blocker, situation);
  if (runState.notBeforeMs > situation.nowMs) {
    return { action: 'wait', seconds: Math.ceil((runState.notBeforeMs - situation.nowMs) / 1000) };
  }
  if (!runState.servers) return { action: 'work', work: { kind: 'inspect', tasks: plan.targets.length } };

  const [sides, work] = diffWork(runState, plan) ?? [
    plan.spec.loadOnly ? [trial.cell] : sidesWith(plan, trial.cell.id),
    trialWork(trial, plan),
  ];
  return { action: 'work', work: preparationFor(sides, runState, plan) ?? work };
}

/** Where two sides need one server in two states, the reference's answers are recorded first. */
function diffWork(
  { diffsDone = 0, recorded, pairingFacts }: RunState,
  plan: JobPlan,
): [Cell[], Work] | undefined {
  const pair = diffPairs(plan)[diffsDone];
  if (!pair) return undefined;
  const { cell, reference } = pair;
  const work: Work = { kind: 'diff', tasks: 1, cell: cell.id, pair: diffsDone };
  if (!isSwitching([cell, reference], pairingFacts?.servers)) return [[reference, cell], work];
  return recorded?.includes(reference.id)
    ? [[cell], work]
    : [[reference], { ...work, cell: reference.id, isRecording: true }];
}

/** Data first, and then the setups. A table that is loaded again loses what a setup applied, so that is reverted before. */
function preparationFor(sides: Cell[], runState: RunState, plan: JobPlan): Work | undefined {
  const { inForce = {} } = runState;
  // A setup's statements may name the tables of any of the job's workloads.
  const applying = sides.flatMap(({ target, setup }) => (setup?.apply.length ? target : []));
  const unready = [...sides, ...plan.cells.filter(({ target }) => applying.includes(target))].find(
    (cell) => !isReady(runState, cell),
  );
  if (unready) {
    const names = inForce[unready.target.name];
    const mayHaveApplied =
      runState.restoresLeft &&
      setupsOf(plan.spec).some(({ name, apply }) => apply.length && (names?.includes(name) ?? true));
    return mayHaveApplied
      ? { kind: 'change', tasks: 1, cell: unready.id, setups: [] }
      : dataWork(runState, unready, plan);
  }
  const wanted = setupsFor(sides);
  const cell = sides.find(
    ({ target: { name } }) =>
      JSON.stringify(wanted[name]?.toSorted()) !== JSON.stringify(inForce[name]?.toSorted()),
  );
  if (!cell) return undefined;
  // The next setup must not meet the rows that this one has left.
  const setups = runState.rewritten?.includes(cell.target.name) ? [] : (wanted[cell.target.name] ?? []);
  return { kind: 'change', tasks: 1, cell: cell.id, setups };
}

function trialWork({ cell: { id, workers, pairing }, repeat }: PlannedTrial, plan: JobPlan): Work {
  const { cells } = pairing;
  const paired = cells.length > 1 && { paired: { cells, ...wallTimesOf(plan.spec, pairing) } };
  return {
    kind: 'trial',
    tasks: 1 + workers * workerSetsOf(plan, pairing),
    cell: cells[0] ?? id,
    repeat,
    ...paired,
  };
}

function waitInLine(
  job: JobRecord,
  { spec }: JobPlan,
  { jobId, holds, behind }: Blocker,
  { nowMs, isWoken }: Situation,
): Decision {
  const waitedMs = nowMs - Date.parse(job.createdAt);
  const leftMs = toMs(spec.queueTimeout) - waitedMs;
  if (leftMs <= 0) {
    const message = `Job ${jobId} still held ${holds} after ${spec.queueTimeout}. Try later, or raise queueTimeout.`;
    return { action: 'close', status: 'failed', error: { code: 'queue_timeout', message } };
  }
  if (isWoken && behind)
    return { action: 'wait', seconds: Math.ceil(Math.min(leftMs, 300_000) / 1000), behind };
  // Each look costs state transitions, so a long wait looks less often.
  return { action: 'wait', seconds: Math.ceil(Math.min(waitedMs / 30, leftMs, 120_000) / 1000) || 1 };
}

function dataWork({ loading }: RunState, cell: Cell, { spec, host }: JobPlan): Work {
  if (!loading) return { kind: 'stage', tasks: 1, cell: cell.id };
  const fleet = spec.workers === 'auto' ? host.auto.loaders : spec.workers;
  const pieces = loading.next === 'load' ? loading.chunks : loading.tables;
  // No more connections than the job's trials take, which the target was checked for.
  const tasks = Math.min(
    fleet,
    pieces,
    MAX_LOADERS,
    host.maxConcurrency ?? Infinity,
    Math.max(...spec.connections),
  );
  return { kind: loading.next, tasks, cell: cell.id };
}
