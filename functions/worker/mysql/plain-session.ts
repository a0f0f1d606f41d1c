// Everything through mysql2: the oracle for the direct path, and the way out for an odd server.
import mysql, { type Connection, type ResultSetHeader } from 'mysql2';
import { type Listener, OTHER, READ, type ReplyKind, WRITE } from '../engine/driver.ts';
import type { Statement } from '../engine/program.ts';
import type { Value } from '../values/generators.ts';
import type { Admin } from './admin.ts';
import type { ConnectOptions } from './connect.ts';
import { CONNECTION_LOST, type DriverError, faultOf, isServerError } from './explain.ts';
import { render, withPlaceholders } from './literals.ts';
import type { Sender } from './mysql-driver.ts';

/** Left alone, mysql2 picks a number's wire type from the server's hints, which differ between servers. */
function toParameter(value: Value): unknown {
  if (typeof value !== 'number') return value instanceof Buffer ? value.toString('latin1') : value;
  return Number.isSafeInteger(value)
    ? mysql.TypedParameter.BIGINT(value)
    : mysql.TypedParameter.DOUBLE(value);
}

function kindOf(result: unknown): ReplyKind {
  if (Array.isArray(result)) return READ;
  return (result as ResultSetHeader).affectedRows ? WRITE : OTHER;
}

export class PlainSession implements Sender {
  private connection!: Connection;
  private hasBackslashEscapes = true;

  constructor(private readonly listener: Listener) {}

  connectOptions(): ConnectOptions {
    return {};
  }

  takeOver(admin: Admin): void {
    this.connection = admin.link.connection;
    this.hasBackslashEscapes = admin.hasBackslashEscapes;
  }

  send(statement: Statement, values: Value[]): void {
    if (!statement.prepared) {
      this.query(render(statement, values, this.hasBackslashEscapes));
      return;
    }
    const parameters = statement.slots.map((slot) => toParameter(values[slot] ?? null));
    // mysql2 finds the statement that was prepared under this text in its cache.
    this.connection.execute(withPlaceholders(statement), parameters as [], this.settle);
  }

  query(sql: string): void {
    this.connection.query(sql, this.settle);
  }

  private readonly settle = (error: DriverError | null, result: unknown): void => {
    if (!error) this.listener.replied(kindOf(result));
    else if (isServerError(error)) this.listener.refused(faultOf(error.errno, error.message));
    else this.listener.lost(CONNECTION_LOST);
  };
}
