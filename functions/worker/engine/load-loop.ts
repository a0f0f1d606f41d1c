// The timed loop: when events start, and which of them count.
import { createScope } from '../values/generators.ts';
import { Random } from '../values/random.ts';
import type { Alarm } from './alarm.ts';
import { Arrivals } from './arrivals.ts';
import { BusyGauge } from './busy-gauge.ts';
import { Client, type ClientOwner } from './client.ts';
import type { Driver, Fault } from './driver.ts';
import { chooseOperation, type Program } from './program.ts';
import * as Sample from './samples.ts';

export interface SliceLoad {
  seed: number;
  repeat: number;
  /** This slice's connections, as a half-open range of `totalConnections`. */
  connections: { from: number; to: number };
  totalConnections: number;
  /** This slice's part of the rate and of `events`. */
  rate: number | null;
  events: number | null;
  warmupMs: number;
  durationMs: number;
}

export interface LoopSummary {
  startedAtMs: number;
  measuredMs: number;
  busy: number;
}

/** How long events that are running at the end get to finish, uncounted, before they are cut off. */
const GRACE_MS = 2000;
const FLUSH_EVERY_MS = 100;
/** Logins in flight at once. A server blocks a host that leaves too many handshakes unfinished. */
const CONNECTING_AT_ONCE = 8;

/** Its times are milliseconds from the start of the measured window, so the warm-up is negative. */
export class LoadLoop implements ClientOwner {
  private readonly clients: Client[] = [];
  /** Connected clients with no event, longest idle first, so that every connection takes its turn. */
  private readonly waiting: Client[] = [];
  private readonly arrivals: Arrivals | undefined;
  /** The `performance.now()` of time zero. */
  private originMs = Infinity;
  private endMs: number;
  private isSending = false;
  private isWarm = false;
  private inFlight = 0;
  private eventsLeft: number;
  /** The time of the last `ended`, which spares the next event a look at the clock. */
  private lastEndMs: number | undefined;
  private onDrained = (): void => {};

  constructor(
    private readonly load: SliceLoad,
    private readonly program: Program,
    driver: Driver,
    private readonly alarm: Alarm,
    private readonly samples: Sample.SampleBuffer,
  ) {
    const { seed, repeat, connections, totalConnections, rate } = load;
    for (let index = connections.from; index < connections.to; index++) {
      const scope = createScope(new Random(seed, repeat, index), index, totalConnections);
      this.clients.push(new Client(index, scope, program, driver, this));
    }
    const phase = (connections.from + connections.to) / 2 / totalConnections;
    this.arrivals = rate === null ? undefined : new Arrivals(rate, phase, seed, repeat, connections.from);
    this.endMs = load.durationMs;
    this.eventsLeft = load.events ?? Infinity;
  }

  async connect(): Promise<void> {
    const unconnected = [...this.clients];
    const connectSome = async (): Promise<void> => {
      for (let client = unconnected.shift(); client; client = unconnected.shift()) {
        await client.connect().catch((error) => {
          unconnected.length = 0;
          throw error;
        });
        this.waiting.push(client);
      }
    };
    await Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, connectSome));
  }

  /** `startAtMs` is wall time, which the fleet shares. From there on, the monotonic clock times everything. */
  async run(startAtMs: number, signal: AbortSignal): Promise<LoopSummary> {
    const { warmupMs } = this.load;
    this.originMs = startAtMs - Date.now() + performance.now() + warmupMs;
    const until = (arrange: (resolve: () => void) => void): Promise<void> =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => reject(signal.reason), { once: true });
        arrange(resolve);
      });

    await until((resolve) => this.alarm.set(this.originMs - warmupMs, resolve));
    const startedAtMs = startAtMs + this.now() + warmupMs;
    const gauge = new BusyGauge(this.alarm);
    const ticks = setInterval(() => this.tick(gauge), FLUSH_EVERY_MS);
    try {
      this.arrivals?.seek(-warmupMs);
      for (const client of this.clients) client.idleSinceMs = -warmupMs;
      this.isSending = true;
      await until((resolve) => {
        this.onDrained = resolve;
        this.dispatch();
      });
    } finally {
      clearInterval(ticks);
    }
    this.settleAccounts();
    return { startedAtMs, measuredMs: this.endMs, busy: gauge.share };
  }

  close(): void {
    this.isSending = false;
    for (const client of this.clients) client.close();
  }

  idle(client: Client): void {
    const nowMs = this.lastEndMs ?? this.now();
    this.lastEndMs = undefined;
    if (!this.arrivals && this.mayStart(nowMs)) {
      this.start(client, nowMs, nowMs);
      return;
    }
    client.idleSinceMs = nowMs;
    this.waiting.push(client);
    if (this.arrivals) this.dispatch();
  }

  ended(client: Client, fault: Fault | undefined): void {
    const nowMs = this.now();
    if (client.isConnected) this.lastEndMs = nowMs;
    this.inFlight--;
    if (nowMs >= this.endMs || this.eventsLeft === 0) this.recordUnfinished(client);
    else if (nowMs >= 0) {
      this.record(fault ? Sample.FAILURE : Sample.SUCCESS, client, nowMs, fault);
      if (--this.eventsLeft === 0) this.endMs = Math.min(Math.floor(nowMs) + 1, this.endMs);
    }
    client.replies.fill(0);
    if (this.inFlight === 0 && (nowMs >= this.endMs || this.eventsLeft === 0)) this.onDrained();
  }

  mayRetry(client: Client, fault: Fault): boolean {
    const nowMs = this.now();
    if (nowMs >= this.endMs) return false;
    if (nowMs >= 0) this.record(Sample.RETRY, client, nowMs, fault);
    client.replies.fill(0);
    return true;
  }

  disconnected(client: Client): void {
    client.downSinceMs = this.now();
    const place = this.waiting.indexOf(client);
    if (place >= 0) this.waiting.splice(place, 1);
  }

  reconnected(client: Client): void {
    const nowMs = this.now();
    if (nowMs >= this.endMs) return;
    if (nowMs >= 0)
      this.samples.add(Sample.RECONNECT, nowMs, 0, nowMs - Math.max(client.downSinceMs ?? 0, 0));
    client.downSinceMs = undefined;
  }

  private now(): number {
    return performance.now() - this.originMs;
  }

  private mayStart(nowMs: number): boolean {
    return this.isSending && nowMs < this.endMs && (nowMs < 0 || this.inFlight < this.eventsLeft);
  }

  private start(client: Client, dueMs: number, nowMs: number): void {
    client.dueMs = dueMs;
    client.sentMs = nowMs;
    this.inFlight++;
    client.begin();
  }

  /** Starts whatever is due on whichever connections are free. */
  private readonly dispatch = (): void => {
    const { arrivals, waiting } = this;
    for (let nowMs = this.now(); waiting.length && this.mayStart(nowMs); nowMs = this.now()) {
      if (nowMs >= 0) this.forgetWarmup();
      const dueMs = arrivals ? arrivals.nextMs : nowMs;
      if (dueMs > nowMs) {
        this.alarm.set(this.originMs + dueMs, this.dispatch);
        return;
      }
      const client = waiting.shift() as Client;
      client.latenessMs = nowMs - Math.max(dueMs, client.idleSinceMs);
      arrivals?.advance();
      this.start(client, dueMs, nowMs);
    }
  };

  /** A backlog from cold caches would be charged to the measured window. */
  private forgetWarmup(): void {
    if (this.isWarm) return;
    this.isWarm = true;
    if (this.arrivals && this.arrivals.nextMs < 0) this.arrivals.seek(0);
  }

  private tick(gauge: BusyGauge): void {
    const nowMs = this.now();
    if (nowMs < 0) gauge.restart();
    else if (nowMs < this.endMs) {
      gauge.read();
      this.samples.flush(nowMs);
    } else if (this.inFlight === 0 || nowMs >= this.endMs + GRACE_MS) this.onDrained();
  }

  private record(kind: number, client: Client, nowMs: number, fault: Fault | undefined): void {
    const { samples } = this;
    const { rows } = samples;
    const row = samples.add(kind, nowMs, client.operation.index, nowMs - client.dueMs);
    rows[row + Sample.SERVICE] = nowMs - client.sentMs;
    rows[row + Sample.LATENESS] = client.latenessMs;
    if (fault) rows[row + Sample.DETAIL] = samples.faultIndex(fault);
    rows[row + Sample.REPLIES] = client.replies[0] as number;
    rows[row + Sample.REPLIES + 1] = client.replies[1] as number;
    rows[row + Sample.REPLIES + 2] = client.replies[2] as number;
  }

  private recordUnfinished(client: Client): void {
    const { samples, endMs } = this;
    const row = samples.add(Sample.UNFINISHED, endMs, client.operation.index, endMs - client.dueMs);
    samples.rows[row + Sample.SERVICE] = endMs - client.sentMs;
  }

  private settleAccounts(): void {
    const { samples, endMs, load } = this;
    this.isSending = false;
    for (const client of this.clients) {
      if (client.isBusy) this.recordUnfinished(client);
      if (client.downSinceMs === undefined || client.downSinceMs >= endMs) continue;
      samples.add(Sample.OUTAGE, endMs, 0, endMs - Math.max(client.downSinceMs, 0));
    }
    this.forgetWarmup();
    const scope = createScope(new Random('unsent', load.seed, load.repeat, load.connections.from), 0, 1);
    // With `events`, arrivals past the last one wanted were never owed.
    let owed = this.eventsLeft;
    this.arrivals?.drain(endMs, (dueMs, count) => {
      if (owed <= 0) return;
      const row = samples.add(
        Sample.UNSENT,
        endMs,
        chooseOperation(this.program, scope).index,
        endMs - dueMs,
      );
      samples.rows[row + Sample.DETAIL] = Math.min(count, owed);
      owed -= count;
    });
    samples.flush(Infinity);
  }
}
