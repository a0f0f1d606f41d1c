import { setTimeout as sleep } from 'node:timers/promises';

/** Half of what a new on-demand table sustains, so that other jobs' writes still go through. A unit is 1 KB. */
export const BULK_UNITS_A_SECOND = 2000;

/** Keeps a run of deletes, which are charged by the items' size, within that rate and within its time. */
export class WritePace {
  /** The first second's worth goes at once. */
  private nextMs = Date.now() - 1000;
  private readonly deadlineMs: number;

  constructor(withinMs = Infinity) {
    this.deadlineMs = Date.now() + withinMs;
  }

  async turn(): Promise<void> {
    if (Math.max(this.nextMs, Date.now()) > this.deadlineMs) throw new Error('Time is up.');
    if (this.nextMs > Date.now()) await sleep(this.nextMs - Date.now());
  }

  used(units: number): void {
    this.nextMs = Math.max(this.nextMs, Date.now() - 1000) + (1000 * units) / BULK_UNITS_A_SECOND;
  }
}
