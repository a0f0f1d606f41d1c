// The timed loop: when events start, and which of them count.

import { Random } from '../values/random.ts';
import { createScope } from '../values/scope.ts';
import type { Alarm } from './alarm.ts';
import { Arrivals } from './arrivals.ts';
import { Client, type ClientOwner, connectAll } from './client.ts';
import type { Driver, Fault } from './driver.ts';
import type { LoopSummary, SliceLoad } from './engine-messages.ts';
import { BusyGauge, PAUSE_CHECK_MS, PauseGauge } from './gauges.ts';
import type { Program } from './program.ts';
import * as Sample from './samples.ts';

/** How long events that are running at the end get to finish, uncounted, before they are cut off. */
const GRACE_MS = 2000;
/** At a hand-over, how long arrivals that were already due may still go out. */
const BACKLOG_MS = 100;
/** The last stretch before the start, when nothing is in flight, is slept on this thread. */
const BLOCK_MS = 40;
const FLUSH_EVERY_MS = 100;

/** Its times are milliseconds from the start of the measured window, so the warm-up is negative. */
export class LoadLoop implements ClientOwner {
  private readonly clients: Client[] = [];
  /** Connected clients with no event, longest idle first, so that every connection takes its turn. */
  private readonly waiting: Client[] = [];
  private readonly arrivals: Arrivals | undefined;
  /** The `performance.now()` of time zero. */
  private originMs = Infinity;
  private sendUntilMs: number;
  private cutOffMs: number;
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
    const { stream, connections, totalConnections, sequence, rate, segment } = load;
    for (let connection = connections.from; connection < connections.to; connection++) {
      const place = {
        connection,
        connections: totalConnections,
        first: sequence.from + connection,
        stride: sequence.stride,
      };
      this.clients.push(
        new Client(createScope(new Random(...stream, connection), place), program, driver, this),
      );
    }
    const phase = (connections.from + connections.to) / 2 / totalConnections;
    this.arrivals = rate === null ? undefined : new Arrivals(rate, phase, ...stream, connections.from);
    this.cutOffMs = segment.cutOffMs;
    this.sendUntilMs = Math.min(segment.untilMs + (rate === null ? 0 : BACKLOG_MS), segment.cutOffMs);
    this.eventsLeft = load.events ?? Infinity;
  }

  connect(): Promise<void> {
    return connectAll(this.clients, this.load.isRelief);
  }

  /** `windowStartMs` is wall time, which the fleet shares. From there on, the monotonic clock times everything. */
  async run(windowStartMs: number, signal: AbortSignal): Promise<LoopSummary> {
    const { fromMs } = this.load.segment;
    this.originMs = windowStartMs - Date.now() + performance.now();
    const until = (arrange: (resolve: () => void) => void): Promise<void> =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => reject(signal.reason), { once: true });
        arrange(resolve);
      });

    await until((resolve) => this.alarm.set(this.originMs + fromMs - BLOCK_MS, resolve));
    this.alarm.blockUntil(this.originMs + fromMs);
    const lateMs = this.now() - fromMs;
    const gauge = new BusyGauge(this.alarm);
    const ticks = setInterval(() => this.tick(gauge), FLUSH_EVERY_MS);
    const pauses = new PauseGauge(fromMs);
    const pauseChecks = setInterval(() => pauses.read(this.now(), this.endMs), PAUSE_CHECK_MS);
    try {
      this.arrivals?.seek(fromMs);
      for (const client of this.clients) client.idleSinceMs = fromMs;
      this.stagger();
      this.isSending = true;
      await until((resolve) => {
        this.onDrained = resolve;
        this.dispatch();
      });
    } finally {
      clearInterval(ticks);
      clearInterval(pauseChecks);
    }
    const { endMs, sequenceEnd } = this;
    pauses.read(this.now(), endMs);
    this.settleAccounts(endMs);
    const connections: LoopSummary['connections'] = this.clients.map(({ scope, events, busyMs }) => [
      scope.connection,
      events,
      busyMs,
    ]);
    const { longestPauseMs, pausedMs } = pauses;
    return {
      connections,
      lateMs,
      measuredMs: endMs,
      busy: gauge.share,
      sequenceEnd,
      longestPauseMs,
      pausedMs,
    };
  }

  /** Above every value that its sequences have given. */
  get sequenceEnd(): number {
    const drawn = this.clients.reduce(
      (most, { scope }) => Math.max(most, ...scope.counters.filter(Boolean)),
      0,
    );
    return this.load.sequence.from + drawn * this.load.sequence.stride;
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

  ended(client: Client, fault: Fault | undefined, isIdleNext: boolean): void {
    const nowMs = this.now();
    if (isIdleNext) this.lastEndMs = nowMs;
    this.inFlight -= client.scope.batch;
    if (nowMs >= this.cutOffMs) this.recordUnfinished(client);
    else if (nowMs >= 0) {
      this.record(
        !fault ? Sample.SUCCESS : fault.isTimeout ? Sample.TIMEOUT : Sample.FAILURE,
        client,
        nowMs,
        fault,
      );
      if (!fault) client.events += client.scope.batch;
      client.busyMs += nowMs - Math.max(client.sentMs, 0);
      this.eventsLeft -= client.scope.batch;
      if (this.eventsLeft <= 0) this.cutOffMs = this.sendUntilMs = nowMs || Number.EPSILON;
    }
    if (!fault && client.outage.downSinceMs !== undefined) this.recordOutage(client, nowMs);
    client.clearMeters();
    if (this.inFlight === 0 && nowMs >= this.sendUntilMs) this.onDrained();
  }

  mayRetry(client: Client, fault: Fault): boolean {
    const nowMs = this.now();
    if (nowMs >= this.cutOffMs) return false;
    if (nowMs >= 0) this.record(Sample.RETRY, client, nowMs, fault);
    client.clearMeters();
    return true;
  }

  disconnected(client: Client): void {
    client.outage.lost(this.now());
    const place = this.waiting.indexOf(client);
    if (place >= 0) this.waiting.splice(place, 1);
  }

  reconnected(client: Client): void {
    const nowMs = this.now();
    client.outage.reconnected(nowMs);
    if (nowMs >= 0 && nowMs < this.sendUntilMs) this.samples.add(Sample.RECONNECT, nowMs, 0, 0, 1);
  }

  /** Where its part of the window ends. */
  private get endMs(): number {
    return Math.min(this.load.segment.untilMs, this.cutOffMs);
  }

  private now(): number {
    return performance.now() - this.originMs;
  }

  /** Connections that began together and think alike would send in waves for the whole trial. */
  private stagger(): void {
    const { meanThinkMs } = this.program;
    if (meanThinkMs === 0) return;
    this.waiting.length = 0;
    for (const client of this.clients)
      client.think((meanThinkMs * client.scope.connection) / this.load.totalConnections);
  }

  private mayStart(nowMs: number): boolean {
    return this.isSending && nowMs < this.sendUntilMs && (nowMs < 0 || this.inFlight < this.eventsLeft);
  }

  private start(client: Client, dueMs: number, nowMs: number): void {
    const operation = this.program.choose(client.scope);
    const batch = nowMs < 0 ? operation.batch : Math.min(operation.batch, this.eventsLeft - this.inFlight);
    client.dueMs = dueMs;
    client.sentMs = nowMs;
    this.inFlight += batch;
    client.begin(operation, batch);
  }

  /** Starts whatever is due on whichever connections are free. */
  private readonly dispatch = (): void => {
    const { arrivals, waiting } = this;
    for (let nowMs = this.now(); waiting.length && this.mayStart(nowMs); nowMs = this.now()) {
      if (nowMs >= 0) this.forgetWarmup();
      const dueMs = arrivals ? arrivals.nextMs : nowMs;
      if (dueMs >= this.load.segment.untilMs) return;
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
    else if (nowMs < this.sendUntilMs) {
      gauge.read();
      this.samples.flush(nowMs);
    }
    if ((nowMs >= this.sendUntilMs && this.inFlight === 0) || nowMs >= this.cutOffMs + GRACE_MS)
      this.onDrained();
  }

  private record(kind: number, client: Client, nowMs: number, fault: Fault | undefined): void {
    const { samples } = this;
    const { rows } = samples;
    const { meters } = client;
    const row = samples.add(kind, nowMs, client.operation.index, nowMs - client.dueMs, client.scope.batch);
    rows[row + Sample.SERVICE] = nowMs - client.sentMs;
    rows[row + Sample.LATENESS] = client.latenessMs;
    if (fault) rows[row + Sample.FAULT] = samples.faultIndex(fault);
    for (let meter = 0; meter < meters.length; meter++)
      rows[row + Sample.METERS + meter] = meters[meter] as number;
  }

  private recordUnfinished(client: Client): void {
    const { samples, cutOffMs } = this;
    if (cutOffMs <= 0) return;
    const row = samples.add(
      Sample.UNFINISHED,
      cutOffMs,
      client.operation.index,
      cutOffMs - client.dueMs,
      client.scope.batch,
    );
    samples.rows[row + Sample.SERVICE] = cutOffMs - client.sentMs;
  }

  private recordOutage(client: Client, nowMs: number): void {
    const atMs = Math.min(nowMs, this.cutOffMs);
    const lengthMs = client.outage.end(Math.max(this.load.segment.fromMs, 0), atMs);
    if (lengthMs > 0) this.samples.add(Sample.OUTAGE, atMs, 0, lengthMs, 1);
  }

  private settleAccounts(endMs: number): void {
    const { samples, load } = this;
    this.isSending = false;
    for (const client of this.clients) {
      if (client.isBusy) this.recordUnfinished(client);
      this.recordOutage(client, endMs);
    }
    this.forgetWarmup();
    const scope = createScope(new Random('unsent', ...load.stream, load.connections.from));
    // With `events`, arrivals past the last one wanted were never owed.
    let owed = this.eventsLeft;
    this.arrivals?.drain(endMs, (dueMs, count) => {
      if (owed > 0)
        samples.add(
          Sample.UNSENT,
          endMs,
          this.program.choose(scope).index,
          endMs - dueMs,
          Math.min(count, owed),
        );
      owed -= count;
    });
    samples.flush(Infinity);
  }
}
