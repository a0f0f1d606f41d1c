/** How often the gauge is to be read. */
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
