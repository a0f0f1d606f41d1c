// One worker's share of a trial: connect, check in, start at the agreed instant, report.

import { setTimeout as sleep } from 'node:timers/promises';
import { failed, must } from '../../../shared/errors.ts';
import { toMs } from '../../../shared/input/quantities.ts';
import { shareOf } from '../../../shared/jobs/host-profile.ts';
import { type Cell, cellNamed } from '../../../shared/jobs/job-plan.ts';
import { intervalCount } from '../../../shared/jobs/job-spec.ts';
import { connectAheadMs, lanesOf, legsOf } from '../../../shared/jobs/legs.ts';
import type { TaskOutcome } from '../../../shared/jobs/messages.ts';
import type { IntervalTally } from '../../../shared/stats/tally.ts';
import { accessTo } from '../access.ts';
import { startEngine } from '../engine/engine.ts';
import type { SliceLoad } from '../engine/engine-messages.ts';
import { Recorder } from '../engine/recorder.ts';
import { barrierPollMs, chunkEveryMs } from './pacing.ts';
import { streamOfTrial } from './random-stream.ts';
import type { TaskContext } from './task-context.ts';

type Context = TaskContext<'trial'>;

/** A start later than this into the measured window would leave part of it short of load. */
const LATE_START_MS = 100;
const LATE_RELIEF_MS = 500;

/** Lane 0 runs legs 0, 2, 4. Lane 1 first only waits to learn the start (leg -1), then runs legs 1, 3, 5. */
function seatOf({ task }: Context, cell: Cell): { worker: number; lane: number; legIndex: number } {
  const lane = Math.floor((task.index - 1) / cell.workers);
  return { worker: (task.index - 1) % cell.workers, lane, legIndex: 2 * (task.part ?? 0) - lane };
}

async function loadOf(context: Context, cell: Cell): Promise<SliceLoad> {
  const { plan, course, store, task } = context;
  const { spec } = plan;
  const { worker, lane, legIndex } = seatOf(context, cell);
  const connections = shareOf(cell.connections, cell.workers, worker);
  // Events and the rate follow the connections, so that all workers end together. Each has at least one event.
  const eventsBefore = (connection: number): number =>
    Math.floor((((spec.events ?? 0) - cell.workers) * connection) / cell.connections);
  // The lanes overlap, so they take alternate values, and each goes on from its own last leg.
  const earlier = legIndex > 1 ? (await store.tasks.totals(task)).at(-1) : undefined;
  const isReset = spec.dataset !== 'existing' && cell.variant.plan.restartsSequences;
  const firstFrom = (isReset ? 0 : course.sequenceFrom) + lane * cell.connections;
  return {
    stream: streamOfTrial(context, legIndex),
    connections,
    totalConnections: cell.connections,
    sequence: { from: earlier?.sequenceEnd ?? firstFrom, stride: lanesOf(plan) * cell.connections },
    rate: cell.rate && (cell.rate * (connections.to - connections.from)) / cell.connections,
    events: spec.events && 1 + eventsBefore(connections.to) - eventsBefore(connections.from),
    leg: must(legsOf(plan)[legIndex], 'a leg'),
    isRelief: legIndex > 0,
  };
}

/** When the measured window begins, once the conductor has said. */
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

interface LegEnd {
  chunks: number;
  intervals: IntervalTally[];
  sequenceEnd: number;
}

async function runLeg(context: Context, cell: Cell): Promise<LegEnd> {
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
      Math.max(windowStartMs + Math.max(load.leg.fromMs, 0) - Date.now(), 0),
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
    if (summary.lateMs > Math.max(-load.leg.fromMs, 0) + (load.isRelief ? LATE_RELIEF_MS : LATE_START_MS)) {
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
  const { legIndex } = seatOf(context, cell);
  const { chunks, intervals, sequenceEnd } =
    legIndex < 0 ? { chunks: 0, intervals: [], sequenceEnd: 0 } : await runLeg(context, cell);

  // This lane adds nothing more until its next leg, so the live series need not wait for it.
  const next = legsOf(plan)[legIndex + 2];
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
