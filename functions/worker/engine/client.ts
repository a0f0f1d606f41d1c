import { setTimeout as sleep } from 'node:timers/promises';
import type { Scope } from '../values/scope.ts';
import {
  type Driver,
  EMPTY_WRITE,
  type Fault,
  type Listener,
  METER_COUNT,
  OTHER,
  type ReplyKind,
  ROWS_CHANGED,
  ROWS_READ,
  type Session,
} from './driver.ts';
import { drawStep, type Program, type ProgramOperation, type ProgramStep } from './program.ts';

const FIRST_BACKOFF_MS = 20;
const MAX_BACKOFF_MS = 1000;
/** A server blocks a host that leaves too many handshakes unfinished. */
const CONNECTING_AT_ONCE = 8;

/** The loop that owns a client. It keeps the clock and the books. */
export interface ClientOwner {
  /** The client is connected and has no event. */
  idle(client: Client): void;
  /** The event is over: a success, or else a failure with its fault. */
  ended(client: Client, fault: Fault | undefined, isIdleNext: boolean): void;
  /** False when time is up, and the event must end instead. */
  mayRetry(client: Client, fault: Fault): boolean;
  disconnected(client: Client): void;
  reconnected(client: Client): void;
}

/** One connection, and the event that it is running. */
export class Client implements Listener {
  operation: ProgramOperation;
  isBusy = false;
  /** When the event was due and when it was sent, and how much of the gap was the generator's doing. */
  dueMs = 0;
  sentMs = 0;
  latenessMs = 0;
  idleSinceMs = 0;
  /** An outage lasts until an event succeeds again, since a read-only server takes connections. */
  downSinceMs: number | undefined;
  /** Undefined while it has no connection. */
  upSinceMs: number | undefined;
  /** In the measured window. */
  events = 0;
  busyMs = 0;
  readonly meters = new Float64Array(METER_COUNT);

  private session: Session | undefined;
  private step = 0;
  private isWriting = false;
  private thinking: NodeJS.Timeout | undefined;
  /** Set while a ROLLBACK is in flight. */
  private undoing: Fault | undefined;
  private backoffMs = FIRST_BACKOFF_MS;
  private readonly closing = new AbortController();

  constructor(
    readonly scope: Scope,
    program: Program,
    private readonly driver: Driver,
    private readonly owner: ClientOwner,
  ) {
    this.operation = program.operations[0] as ProgramOperation;
  }

  async connect(): Promise<void> {
    const session = await this.driver.connect(this.scope.connection, this);
    if (this.closing.signal.aborted) return session.close(false);
    this.session = session;
    if (this.downSinceMs !== undefined) this.owner.reconnected(this);
    this.owner.idle(this);
  }

  close(): void {
    this.closing.abort();
    clearTimeout(this.thinking);
    this.session?.close(this.isBusy);
    this.session = undefined;
  }

  begin(operation: ProgramOperation, batch: number): void {
    this.operation = operation;
    this.scope.batch = batch;
    this.isBusy = true;
    this.step = 0;
    this.send();
  }

  /** A loop, because `fill` calls into the runtime. */
  clearMeters(): void {
    for (let meter = 0; meter < METER_COUNT; meter++) this.meters[meter] = 0;
  }

  replied(kind: ReplyKind, rowsRead: number, rowsChanged: number): void {
    (this.meters[kind] as number)++;
    (this.meters[ROWS_READ] as number) += rowsRead;
    (this.meters[ROWS_CHANGED] as number) += rowsChanged;
    if (kind === OTHER && this.isWriting && !this.undoing) (this.meters[EMPTY_WRITE] as number)++;
    if (this.undoing) this.afterFault(this.undoing);
    else if (++this.step < this.operation.steps.length) this.send();
    else {
      this.backoffMs = FIRST_BACKOFF_MS;
      this.end(undefined);
    }
  }

  refused(fault: Fault): void {
    if (this.undoing || fault.remedy === 'reconnect') this.lost(fault);
    else if (this.step === 0) this.afterFault(fault);
    else {
      // Some errors undo only the statement, and the next BEGIN would commit the rest.
      this.undoing = fault;
      this.session?.rollBack();
    }
  }

  lost(fault: Fault): void {
    // Unless the server has answered it, the statement may still be running there.
    this.session?.close(this.isBusy && !/^\d/.test(fault.code));
    this.session = undefined;
    this.undoing = undefined;
    clearTimeout(this.thinking);
    this.owner.disconnected(this);
    if (this.isBusy) this.end(fault);
    void this.reconnect();
  }

  private send(): void {
    const statement = drawStep(this.operation.steps[this.step] as ProgramStep, this.scope);
    this.isWriting = statement.isWrite;
    (this.session as Session).send(statement, this.scope.values);
  }

  private afterFault(fault: Fault): void {
    this.undoing = undefined;
    if (fault.remedy === 'retry' && this.owner.mayRetry(this, fault)) {
      this.step = 0;
      this.send();
    } else this.end(fault);
  }

  private end(fault: Fault | undefined): void {
    this.isBusy = false;
    const { thinkMs } = this.operation;
    this.owner.ended(this, fault, this.session !== undefined && thinkMs === 0);
    if (!this.session) return;
    if (thinkMs === 0) this.owner.idle(this);
    else this.thinking = setTimeout(() => this.owner.idle(this), thinkMs);
  }

  /** The back-off resets only on a successful event, since a read-only server accepts connections. */
  private async reconnect(): Promise<void> {
    const { signal } = this.closing;
    while (!this.session && !signal.aborted) {
      try {
        await sleep(this.backoffMs * (0.5 + Math.random() / 2), undefined, { signal });
        this.backoffMs = Math.min(this.backoffMs * 2, MAX_BACKOFF_MS);
        await this.connect();
      } catch {
        // The outage is reported by its length, not by each attempt.
      }
    }
  }
}

/** With `keepsTrying`, a client that cannot connect goes on trying, as after any outage. */
export async function connectAll(clients: Client[], keepsTrying: boolean): Promise<void> {
  const unconnected = [...clients];
  const connectSome = async (): Promise<void> => {
    for (let client = unconnected.shift(); client; client = unconnected.shift()) {
      try {
        await client.connect();
      } catch (error) {
        const others = unconnected.splice(0);
        if (!keepsTrying) throw error;
        for (const down of [client, ...others])
          down.lost({ code: 'unreachable', message: '', remedy: 'reconnect' });
      }
    }
  };
  await Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, connectSome));
}
