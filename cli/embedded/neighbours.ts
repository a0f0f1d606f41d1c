import type { SignalStore } from '../../shared/store/signal-store.ts';

/** Finds the jobs whose steps overlap, since their workers share this machine's cores. */
export class Neighbours {
  /** For each job that has workers out, the others that its step has overlapped so far. */
  private readonly working = new Map<string, Set<string>>();

  constructor(private readonly signals: SignalStore) {}

  /** Runs a step's workers. The job's signals name its neighbours by the time this settles. */
  async during(
    { jobId, step }: { jobId: string; step: number },
    work: () => Promise<unknown>,
  ): Promise<void> {
    const met = new Set(this.working.keys());
    for (const others of this.working.values()) others.add(jobId);
    this.working.set(jobId, met);
    await work().finally(() => this.working.delete(jobId));
    if (met.size) await this.signals.set(jobId, { neighbours: { step, jobs: [...met] } });
  }
}
