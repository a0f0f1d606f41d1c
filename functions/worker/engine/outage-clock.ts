/** A connection that was closed while idle, and took this long to open again, was down. */
const SLOW_RECONNECT_MS = 500;

/**
 * Times one connection's outage: from a loss to the reconnect after which an event succeeds, since a
 * read-only server takes connections. Servers and proxies close idle connections routinely,
 * so such a loss is no outage unless the reconnect fails or is slow.
 */
export class OutageClock {
  downSinceMs: number | undefined;
  private upSinceMs = Infinity;
  /** Infinity while it is connected. */
  private lostAtMs = Infinity;

  lost(nowMs: number): void {
    this.lostAtMs = nowMs;
  }

  /** The last loss has proved to be an outage. */
  confirm(): void {
    this.downSinceMs ??= this.lostAtMs;
    this.upSinceMs = Infinity;
  }

  reconnected(nowMs: number): void {
    this.confirmIfSlow(nowMs);
    this.upSinceMs = Math.min(this.upSinceMs, nowMs);
    this.lostAtMs = Infinity;
  }

  /** Ends the outage, and gives how much of it lay between the two times. Not positive if none did. */
  end(fromMs: number, untilMs: number): number {
    this.confirmIfSlow(untilMs);
    const { downSinceMs = Infinity, upSinceMs } = this;
    this.downSinceMs = undefined;
    return Math.min(upSinceMs, untilMs) - Math.max(downSinceMs, fromMs);
  }

  private confirmIfSlow(nowMs: number): void {
    if (nowMs - this.lostAtMs >= SLOW_RECONNECT_MS) this.confirm();
  }
}
