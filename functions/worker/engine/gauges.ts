import type { Alarm } from './alarm.ts';

/** How much of its time the event loop works. Near 1, replies wait for the generator. */
export class BusyGauge {
  share = 0;
  private since = performance.eventLoopUtilization();
  private spunBeforeMs = 0;

  constructor(private readonly alarm: Alarm) {}

  restart(): void {
    this.since = performance.eventLoopUtilization();
    this.spunBeforeMs = this.alarm.spunMs();
  }

  read(): void {
    const { active, idle } = performance.eventLoopUtilization(this.since);
    this.share = Math.max(0, active - (this.alarm.spunMs() - this.spunBeforeMs)) / (active + idle);
  }
}

/** How often the pause gauge is to be read. */
export const PAUSE_CHECK_MS = 25;
/** A shorter gap between two readings is the scheduler's usual noise. */
const MIN_PAUSE_MS = 100;

/** Finds the times in which this thread did not run. They would pass for the target's latency. */
export class PauseGauge {
  longestPauseMs = 0;
  pausedMs = 0;

  constructor(private lastMs: number) {}

  /** Only the part of a pause that is inside the window, from 0 to `endMs`, counts. */
  read(nowMs: number, endMs: number): void {
    const measuredMs = Math.min(nowMs, endMs) - Math.max(this.lastMs, 0);
    if (nowMs - this.lastMs >= MIN_PAUSE_MS && measuredMs > 0) {
      this.longestPauseMs = Math.max(this.longestPauseMs, measuredMs);
      this.pausedMs += measuredMs;
    }
    this.lastMs = nowMs;
  }
}
