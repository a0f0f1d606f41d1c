// The life of a job: queue, inspect the targets, diff them if asked to, then load data and run trials in turn.

import type { Failure } from '../../shared/base/errors.ts';
import { toMs } from '../../shared/base/input/quantities.ts';
import type { FinalStatus } from '../../shared/contract/job-status.ts';
import { diffPairs } from '../../shared/planning/diff-pairs.ts';
import { workerSetsOf } from '../../shared/planning/fleet.ts';
import { type Cell, datasetKey, type JobPlan, sidesWith } from '../../shared/planning/job-plan.ts';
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
}

export type Decision =
  | { action: 'close'; status: FinalStatus; error: Failure | null }
  | { action: 'wait'; seconds: number; behind?: string | undefined }
  | { action: 'work'; work: Work };

const MAX_LOADERS = 32;

const isReady = ({ ready }: RunState, cell: Cell): boolean => ready.includes(datasetKey(cell));

/** What the job works towards next. One that only loads is done once all its data is ready. */
function nextTrial(runState: RunState, plan: JobPlan): PlannedTrial | undefined {
  if (!plan.spec.loadOnly) return scheduleOf(plan, runState.added)[runState.trialsDone];
  const cell = plan.cells.find((some) => !isReady(runState, some));
  return cell && { cell, repeat: 0 };
}

export function decide(job: JobRecord, plan: JobPlan, situation: Situation): Decision {
  const { runState } = job;
  const trial = nextTrial(runState, plan);
  if (!trial)
    return {
      action: 'close',
      status: runState.emptyCell ? 'failed' : 'succeeded',
      error: runState.emptyCell,
    };
  if (situation.cancelled) return { action: 'close', status: 'cancelled', error: null };
  if (runState.failure) return { action: 'close', status: 'failed', error: runState.failure };
  if (situation.blocker) return waitInLine(job, plan, situation.blocker, situation);
  if (runState.notBeforeMs > situation.nowMs) {
    return { action: 'wait', seconds: Math.ceil((runState.notBeforeMs - situation.nowMs) / 1000) };
  }
  if (!runState.servers) return { action: 'work', work: { kind: 'inspect', tasks: plan.targets.length } };

  const { diffsDone = 0 } = runState;
  const pair = diffPairs(plan)[diffsDone];
  const sides = pair
    ? [pair.reference, pair.cell]
    : plan.spec.loadOnly
      ? [trial.cell]
      : sidesWith(plan, trial.cell.id);
  const unready = sides.find((cell) => !isReady(runState, cell));
  if (unready) return { action: 'work', work: dataWork(runState, unready, plan) };
  return {
    action: 'work',
    work: pair ? { kind: 'diff', tasks: 1, cell: pair.cell.id, pair: diffsDone } : trialWork(trial, plan),
  };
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
