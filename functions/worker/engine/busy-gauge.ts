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
