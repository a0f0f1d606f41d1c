import { randomUUID } from 'node:crypto';
import type { Failure } from '../../shared/base/errors.ts';
import { log } from '../../shared/base/log.ts';
import type { Task } from '../../shared/store/messages.ts';
import type { Store } from '../../shared/store/store.ts';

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
