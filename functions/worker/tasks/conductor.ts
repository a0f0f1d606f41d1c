// Task 0 of a trial. It sends no load: it starts the slices together, and watches them.
import { setTimeout as sleep } from 'node:timers/promises';
import { failed } from '../../../shared/errors.ts';
import { toMs } from '../../../shared/input/quantities.ts';
import type { TaskOutcome } from '../../../shared/jobs/messages.ts';
import type { TaskState } from '../../../shared/store/task-store.ts';
import { LiveSeries } from './live-series.ts';
import { barrierPollMs, CHECK_IN_MS, chunkEveryMs, SILENCE_MS, startLeadMs } from './pacing.ts';
import type { TaskContext } from './task-context.ts';

async function slicesOf({ store, task }: TaskContext<'trial'>): Promise<TaskState[]> {
  const slices = (await store.tasks.states(task.jobId, task.step)).filter(({ index }) => index > 0);
  const silent = slices.find(({ state, beatAtMs }) => state !== 'done' && Date.now() - beatAtMs > SILENCE_MS);
  if (silent) throw failed('worker_lost', `Worker ${silent.index} fell silent.`);
  return slices;
}

async function awaitCheckIns(context: TaskContext<'trial'>): Promise<void> {
  const workers = context.step.tasks - 1;
  const deadlineMs = Date.now() + CHECK_IN_MS;
  for (;;) {
    const ready = (await slicesOf(context)).filter(({ state }) => state === 'ready').length;
    if (ready === workers) return;
    if (Date.now() > deadlineMs) {
      throw failed(
        'worker_lost',
        `Only ${ready} of ${workers} workers were ready after ${CHECK_IN_MS / 1000} s.`,
      );
    }
    await sleep(barrierPollMs(workers), undefined, { signal: context.signal });
  }
}

export async function conduct(context: TaskContext<'trial'>): Promise<TaskOutcome> {
  const { store, task, step, plan, course, signal } = context;
  const workers = step.tasks - 1;
  await awaitCheckIns(context);

  const atMs = Date.now() + startLeadMs(workers, course.voidedBy !== null);
  const windowStartMs = atMs + toMs(plan.spec.warmup);
  const durationMs = toMs(plan.spec.duration);
  await store.signals.set(task.jobId, { start: { step: task.step, atMs } });
  await store.signals.setLive(task.jobId, { step: task.step, windowStartMs });

  const live = new LiveSeries(context, windowStartMs);
  const everyMs = Math.max(500, chunkEveryMs(workers, durationMs));
  for (;;) {
    // Looks often near the end, so that the next trial is not kept waiting.
    const leftMs = windowStartMs + durationMs - Date.now();
    await sleep(Math.min(everyMs, Math.max(leftMs, barrierPollMs(workers))), undefined, { signal });
    if ((await slicesOf(context)).every(({ state }) => state === 'done')) return {};
    if (Date.now() > windowStartMs && leftMs > everyMs) await live.update();
  }
}
