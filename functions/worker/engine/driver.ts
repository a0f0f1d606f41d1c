// What the timed loop needs from a protocol.
import type { Value } from '../values/generators.ts';
import type { Statement } from './program.ts';

/** A statement is a read if it returned rows, a write if it changed some, and else other. */
export const READ = 0;
export const WRITE = 1;
export const OTHER = 2;
export type ReplyKind = typeof READ | typeof WRITE | typeof OTHER;

export interface Fault {
  code: string;
  message: string;
  /** Start the event again, give it up, or give it up and replace the connection. */
  remedy: 'retry' | 'fail' | 'reconnect';
}

/** Each request gets exactly one of these calls, and `lost` can also come between requests. */
export interface Listener {
  replied(kind: ReplyKind): void;
  refused(fault: Fault): void;
  lost(fault: Fault): void;
}

/** One connection, with one request in flight at most. */
export interface Session {
  send(statement: Statement, values: Value[]): void;
  /** A request like any other, which undoes what a failed event left open. */
  rollBack(): void;
  /** Makes no more calls to the listener. If `isBusy`, the driver's `finish` ends its work on the server. */
  close(isBusy: boolean): void;
}

export interface Driver {
  /** `connection` is the index over the whole fleet. */
  connect(connection: number, listener: Listener): Promise<Session>;
  roundTripMs(): Promise<number | null>;
  /** Waits for connections to close, and removes abandoned statements from the server. */
  finish(): Promise<void>;
}
