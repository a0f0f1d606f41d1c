// The state machine, for one machine. It decides nothing.

import { setTimeout as sleep } from 'node:timers/promises';
import { aggregate } from '../../functions/aggregator/aggregator.ts';
import { coordinate } from '../../functions/coordinator/coordinator.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { log } from '../../shared/base/log.ts';
import type { Task, WorkerReply } from '../../shared/store/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { Neighbours } from './neighbours.ts';

export type InvokeWorker = (task: Task) => Promise<WorkerReply>;

async function runToEnd(task: Task, invoke: InvokeWorker, signal: AbortSignal): Promise<void> {
  for (let reply = await invoke(task); reply.next; reply = await invoke(reply.next)) {
    await sleep(reply.waitSeconds * 1000, undefined, { signal });
  }
}

export async function runJobLoop(
  jobId: string,
  store: Store,
  invoke: InvokeWorker,
  signal: AbortSignal,
  neighbours = new Neighbours(store.signals),
): Promise<void> {
  for (;;) {
    signal.throwIfAborted();
    const instruction = await coordinate({ jobId }, store);
    if (instruction.action === 'done') return;
    if (instruction.action === 'wait') {
      // Looking costs nothing here, so a queued job starts promptly.
      await sleep(Math.min(instruction.seconds * 1000, 500), undefined, { signal });
      continue;
    }
    // A lost worker ends the fan-out at once. The aggregator finds the gap and stops the others.
    const fanOut = new AbortController();
    const either = AbortSignal.any([signal, fanOut.signal]);
    await neighbours.during(instruction, () =>
      Promise.all(instruction.tasks.map((task) => runToEnd(task, invoke, either))).catch((error) =>
        log('warn', 'worker lost', { jobId, step: instruction.step, cause: messageOf(error) }),
      ),
    );
    fanOut.abort();
    signal.throwIfAborted();
    await aggregate(instruction, store);
  }
}
