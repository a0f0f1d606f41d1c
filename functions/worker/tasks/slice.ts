// One worker's share of a trial: connect, check in, start at the agreed instant, report.
import { setTimeout as sleep } from 'node:timers/promises';
import { failed } from '../../../shared/errors.ts';
import { toMs } from '../../../shared/input/quantities.ts';
import { shareOf } from '../../../shared/jobs/host-profile.ts';
import { type Cell, cellNamed } from '../../../shared/jobs/job-plan.ts';
import type { TaskOutcome } from '../../../shared/jobs/messages.ts';
import { startEngine } from '../engine/engine.ts';
import type { SliceLoad } from '../engine/load-loop.ts';
import { Recorder } from '../engine/recorder.ts';
import { barrierPollMs, chunkEveryMs } from './pacing.ts';
import { endpointOf, type TaskContext } from './task-context.ts';

/** A start later than this into the measured window would leave part of it short of load. */
const LATE_START_MS = 100;

function loadOf({ plan: { spec }, step, task }: TaskContext<'trial'>, cell: Cell): SliceLoad {
  const worker = task.index - 1;
  const connections = shareOf(cell.connections, cell.workers, worker);
  // Events and the rate follow the connections, so that all workers end together. Each has at least one event.
  const eventsBefore = (connection: number): number =>
    Math.floor((((spec.events ?? 0) - cell.workers) * connection) / cell.connections);
  return {
    seed: spec.seed,
    repeat: step.repeat,
    connections,
    totalConnections: cell.connections,
    rate: cell.rate && (cell.rate * (connections.to - connections.from)) / cell.connections,
    events: spec.events && 1 + eventsBefore(connections.to) - eventsBefore(connections.from),
    warmupMs: toMs(spec.warmup),
    durationMs: toMs(spec.duration),
  };
}

async function agreedStart({ store, task, step, signal }: TaskContext<'trial'>): Promise<number> {
  for (;;) {
    const start = (await store.signals.get(task.jobId))?.start;
    if (start?.step === task.step) return start.atMs;
    await sleep(barrierPollMs(step.tasks - 1), undefined, { signal });
  }
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

export async function runSlice(context: TaskContext<'trial'>): Promise<TaskOutcome> {
  const { plan, step, task, store, signal } = context;
  const cell = cellNamed(plan, step.cell);
  const load = loadOf(context, cell);
  const recorder = new Recorder({
    operations: cell.variant.plan.operations.length,
    intervalMs: toMs(plan.spec.reportInterval),
    hasRate: cell.rate !== null,
  });
  let chunks = 0;
  const saveChunk = async (): Promise<void> => {
    const chunk = recorder.takeChunk();
    if (chunk) await store.tasks.putChunk(task, chunks++, chunk);
  };

  const endpoint = await endpointOf(context, cell.target);
  signal.throwIfAborted();
  const engine = startEngine({ endpoint, driver: plan.spec.driver, plan: cell.variant.plan, load }, (batch) =>
    recorder.add(batch),
  );
  signal.addEventListener('abort', () => void engine.close());
  let windowTimer: NodeJS.Timeout | undefined;
  try {
    const { roundTripMs } = await engine.ready;
    await store.tasks.report(task, { state: 'ready' });
    const startAtMs = await agreedStart(context);

    let cpuBefore = cpuSeconds();
    windowTimer = setTimeout(() => (cpuBefore = cpuSeconds()), startAtMs + load.warmupMs - Date.now());
    const running = engine
      .run(startAtMs)
      .then((summary) => ({ ...summary, cpuSeconds: cpuSeconds() - cpuBefore }));
    // Its failure is thrown below, perhaps after a write to the store.
    running.catch(() => {});
    const everyMs = chunkEveryMs(cell.workers, load.durationMs);
    while (!(await settlesWithin(running, everyMs))) await saveChunk();

    const summary = await running;
    const lateMs = summary.startedAtMs - startAtMs;
    if (lateMs > load.warmupMs + LATE_START_MS) {
      throw failed('late_start', `A worker started ${Math.round(lateMs)} ms after the agreed instant.`);
    }
    await saveChunk();
    await store.tasks.putTotals(task, { ...recorder.totals(), ...summary, roundTripMs });
    return {};
  } finally {
    clearTimeout(windowTimer);
    await engine.close();
  }
}

async function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  return Promise.race([promise.then(() => true), timeUp]).finally(() => clearTimeout(timer));
}
