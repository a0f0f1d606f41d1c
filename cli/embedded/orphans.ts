import { submissionKey } from '../../shared/service/submit.ts';
import type { Store } from '../../shared/store/store.ts';
import { KEY_PREFIX } from './holds.ts';

/** Far longer than a submission that was on its way takes to arrive. */
const REMEMBER_MS = 600_000;

/** Cancels the jobs of commands that have vanished or given up. */
export class Orphans {
  private readonly keys = new Set<string>();

  constructor(private readonly store: Store) {}

  /** `owned` is a line of a hold: a job's id, or the idempotency key of a job that may not be stored yet. */
  async cancel(owned: string): Promise<void> {
    if (!owned.startsWith(KEY_PREFIX)) return this.store.signals.set(owned, { cancelled: true });
    const key = submissionKey(owned.slice(KEY_PREFIX.length));
    this.keys.add(key);
    setTimeout(() => this.keys.delete(key), REMEMBER_MS).unref();
    await this.cancelSubmitted();
  }

  /** Called before each launch too, so that a submission that arrives after its command has gone sends no load. */
  async cancelSubmitted(): Promise<void> {
    for (const key of this.keys) {
      const submission = await this.store.jobs.submission(key);
      if (submission) await this.cancel(submission.jobId);
    }
  }
}
