// A child process that does what a worker Lambda does, one invocation at a time.
import { runErrand } from '../../functions/worker/errands.ts';
import { work } from '../../functions/worker/worker.ts';
import { messageOf } from '../../shared/errors.ts';
import type { Errand, Task } from '../../shared/jobs/messages.ts';
import type { Services } from '../../shared/store/store.ts';
import { type LocalAccess, localServices } from './local-services.ts';
import { PULSE } from './worker-pool.ts';

export interface Invocation {
  access: LocalAccess;
  event: Task | Errand;
}

export type Answer = { reply: unknown } | { error: string };

let services: Services | undefined;

process.on('message', async ({ access, event }: Invocation) => {
  services ??= localServices(access);
  const working = 'errand' in event ? runErrand(event, services) : work(event, services);
  const answer: Answer = await working.then(
    (reply) => ({ reply }),
    (error) => ({ error: messageOf(error) }),
  );
  process.send?.(answer);
});
setInterval(() => process.send?.(PULSE), 2000);
// However the host ends, its load ends with it. A kill cannot be held up by a busy thread.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
// Ctrl-C reaches the whole process group. The host cancels the job, which stops this worker cleanly.
process.on('SIGINT', () => {});
