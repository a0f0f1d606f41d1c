// One operation's blocks. Only the latest is kept as a histogram, since a mix can have 1,000 operations.

import { Latency } from '../../../shared/stats/latency.ts';
import type { BlockTally } from '../../../shared/stats/tally.ts';

export class BlockBook {
  private readonly closed: BlockTally[] = [];
  private open: { index: number; events: number; latency: Latency } | undefined;

  record(index: number, latencyUs: number, count: number, isSuccess: boolean): void {
    const open = this.open?.index === index ? this.open : this.turnTo(index);
    open.latency.record(latencyUs, count);
    if (isSuccess) open.events += count;
  }

  tallies(): (BlockTally | null)[] {
    this.close();
    return Array.from(this.closed, (tally) => tally ?? null);
  }

  private close(): void {
    const { open } = this;
    if (open) this.closed[open.index] = { events: open.events, latency: open.latency.pack() };
  }

  /** In turns, events near a block's edge do not come in order. */
  private turnTo(index: number): NonNullable<BlockBook['open']> {
    this.close();
    const latency = new Latency(2);
    latency.add(this.closed[index]?.latency ?? null);
    this.open = { index, events: this.closed[index]?.events ?? 0, latency };
    return this.open;
  }
}
