// One worker's share of a trial: connect, check in, start at the agreed instant, report.

import { setTimeout as sleep } from 'node:timers/promises';
import { failed, must } from '../../../shared/base/errors.ts';
import { toMs } from '../../../shared/base/input/quantities.ts';
import { connectAheadMs, segmentsOf, shareOf, workerSetsOf } from '../../../shared/planning/fleet.ts';
import { type Cell, cellNamed } from '../../../shared/planning/job-plan.ts';
import { intervalCount } from '../../../shared/planning/job-spec.ts';
import type { IntervalTally } from '../../../shared/stats/tally.ts';
import type { TaskOutcome } from '../../../shared/store/messages.ts';
import { accessTo } from '../access.ts';
import { startEngine } from '../engine/engine.ts';
import type { SliceLoad } from '../engine/engine-messages.ts';
import { Recorder } from '../engine/recorder.ts';
import { barrierPollMs, chunkEveryMs, lateStartMs } from './pacing.ts';
import { streamOfTrial } from './random-stream.ts';
import type { TaskContext } from './task-context.ts';

type Context = TaskContext<'trial'>;

/** Set 0 runs segments 0, 2, 4. Set 1 first only waits to learn the start (segment -1), then runs segments 1, 3, 5. */
function placeOf({ task }: Context, cell: Cell): { worker: number; workerSet: number; segmentIndex: number } {
  const workerSet = Math.floor((task.index - 1) / cell.workers);
  return {
    worker: (task.index - 1) % cell.workers,
    workerSet,
    segmentIndex: 2 * (task.part ?? 0) - workerSet,
  };
}

async function loadOf(context: Context, cell: Cell): Promise<SliceLoad> {
  const { plan, runState, store, task } = context;
  const { spec } = plan;
  const { worker, workerSet, segmentIndex } = placeOf(context, cell);
  const connections = shareOf(cell.connections, cell.workers, worker);
  // Events and the rate follow the connections, so that all workers end together. Each has at least one event.
  const eventsBefore = (connection: number): number =>
    Math.floor((((spec.events ?? 0) - cell.workers) * connection) / cell.connections);
  // The sets overlap, so they take alternate values, and each goes on from its own last segment.
  const earlier = segmentIndex > 1 ? (await store.tasks.totals(task)).at(-1) : undefined;
  const isReset = spec.dataset !== 'existing' && cell.variant.plan.restartsSequences;
  const firstFrom = (isReset ? 0 : runState.sequenceFrom) + workerSet * cell.connections;
  return {
    stream: streamOfTrial(context, segmentIndex),
    connections,
    totalConnections: cell.connections,
    sequence: { from: earlier?.sequenceEnd ?? firstFrom, stride: workerSetsOf(plan) * cell.connections },
    rate: cell.rate && (cell.rate * (connections.to - connections.from)) / cell.connections,
    events: spec.events && 1 + eventsBefore(connections.to) - eventsBefore(connections.from),
    segment: must(segmentsOf(plan)[segmentIndex], 'a segment'),
    isRelief: segmentIndex > 0,
  };
}

/** When the measured window begins, once the leader has said. */
export async function agreedWindowStart({ store, task, step, plan, signal }: Context): Promise<number> {
  for (;;) {
    const start = (await store.signals.get(task.jobId))?.start;
    if (start?.step === task.step) return start.atMs + toMs(plan.spec.warmup);
    await sleep(barrierPollMs(step.tasks - 1), undefined, { signal });
  }
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  return Promise.race([promise.then(() => true), timeUp]).finally(() => clearTimeout(timer));
}

interface SegmentEnd {
  chunks: number;
  intervals: IntervalTally[];
  sequenceEnd: number;
}

async function runSegment(context: Context, cell: Cell): Promise<SegmentEnd> {
  const { plan, task, store, secrets, signal, progress } = context;
  const load = await loadOf(context, cell);
  const intervalMs = toMs(plan.spec.reportInterval);
  const recorder = new Recorder({
    operations: cell.variant.plan.operations.length,
    intervalMs,
    hasRate: cell.rate !== null,
  });
  const access = await accessTo(secrets, cell.target);
  signal.throwIfAborted();
  const engine = startEngine(
    { access, driver: plan.spec.driver, plan: cell.variant.plan, load },
    (batch) => recorder.add(batch),
    (sequenceEnd) => (progress.sequenceEnd = sequenceEnd),
  );
  signal.addEventListener('abort', () => void engine.close());
  let windowTimer: NodeJS.Timeout | undefined;
  try {
    const { roundTripMs } = await engine.ready;
    await store.tasks.report(task, { state: 'ready' });
    const windowStartMs = await agreedWindowStart(context);

    let cpuBefore: number | undefined;
    windowTimer = setTimeout(
      () => (cpuBefore = cpuSeconds()),
      Math.max(windowStartMs + Math.max(load.segment.fromMs, 0) - Date.now(), 0),
    );
    const running = engine.run(windowStartMs).then((summary) => ({
      ...summary,
      cpuSeconds: cpuBefore === undefined ? 0 : cpuSeconds() - cpuBefore,
    }));
    // Its failure is thrown below, perhaps after a write to the store.
    running.catch(() => {});
    let chunks = 0;
    while (!(await settlesWithin(running, chunkEveryMs(cell.workers, toMs(plan.spec.duration))))) {
      const chunk = recorder.takeChunk();
      if (chunk) await store.tasks.putChunk(task, chunks++, chunk);
    }

    const summary = await running;
    if (summary.lateMs > Math.max(-load.segment.fromMs, 0) + lateStartMs(load.isRelief)) {
      throw failed(
        'late_start',
        `A worker started ${Math.round(summary.lateMs)} ms after the agreed instant.`,
      );
    }
    await store.tasks.putTotals(task, { ...recorder.totals(), ...summary, roundTripMs });
    return { chunks, intervals: recorder.takeIntervals(), sequenceEnd: summary.sequenceEnd };
  } finally {
    clearTimeout(windowTimer);
    await engine.close();
  }
}

export async function runSlice(context: Context): Promise<TaskOutcome> {
  const { plan, step, task, store } = context;
  const cell = cellNamed(plan, step.cell);
  const { segmentIndex } = placeOf(context, cell);
  const { chunks, intervals, sequenceEnd } =
    segmentIndex < 0 ? { chunks: 0, intervals: [], sequenceEnd: 0 } : await runSegment(context, cell);

  // This worker adds nothing more until its next segment, so the live series need not wait for it.
  const next = segmentsOf(plan)[segmentIndex + 2];
  const closedBelow = next
    ? Math.max(0, Math.floor(next.fromMs / toMs(plan.spec.reportInterval)))
    : intervalCount(plan.spec);
  await store.tasks.putChunk(task, chunks, { intervals, closedBelow });
  if (!next) return { sequenceEnd };
  return {
    sequenceEnd,
    resumeAtMs: (await agreedWindowStart(context)) + next.fromMs - connectAheadMs(plan.host),
  };
}
