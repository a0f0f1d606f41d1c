import { setTimeout as sleep } from 'node:timers/promises';
import { type Failure, toFailure } from '../../shared/errors.ts';
import { log, stackOf } from '../../shared/log.ts';
import { failJob } from '../../shared/store/close-job.ts';
import type { Store } from '../../shared/store/store.ts';
import { pump } from './pump.ts';
import type { WorkerPool } from './worker-pool.ts';

const INTERRUPTED: Failure = {
  code: 'interrupted',
  message: 'The host stopped while the job was running. Finished cells are kept, and loaded data is reused.',
};

/** How long workers get to let go of their targets when the host stops. */
const WIND_DOWN_MS = 5000;

/** Keeps one pump running for each of the embedded host's jobs. */
export class JobRunner {
  private readonly pumps = new Map<string, Promise<void>>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly store: Store,
    private readonly workers: WorkerPool,
    private readonly onIdle: () => void,
  ) {}

  get isIdle(): boolean {
    return this.pumps.size === 0;
  }

  /** Closes what an earlier host left unfinished. Load must not begin again unasked. */
  async closeLeftovers(): Promise<void> {
    for (const { id } of await this.store.jobs.active()) await failJob(this.store, id, INTERRUPTED);
  }

  launch(jobId: string): void {
    if (!this.pumps.has(jobId)) this.pumps.set(jobId, this.run(jobId));
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    // Closing a job tells its workers to stop.
    await this.closeLeftovers();
    await Promise.race([Promise.all(this.pumps.values()), sleep(WIND_DOWN_MS, undefined, { ref: false })]);
    await this.workers.endAll();
  }

  private async run(jobId: string): Promise<void> {
    const { signal } = this.stopping;
    try {
      await pump(jobId, this.store, (task) => this.workers.invoke(task), signal);
    } catch (error) {
      if (signal.aborted) return;
      log('error', 'job crashed', { jobId, stack: stackOf(error) });
      // If this fails too, the job's lease lapses.
      await failJob(this.store, jobId, toFailure(error)).catch(() => {});
    } finally {
      this.pumps.delete(jobId);
      if (this.isIdle) void this.workers.endIdle().then(this.onIdle);
    }
  }
}
