// Follows each connection through a log, and puts its transactions together again.

import { invalid } from '../../base/errors.ts';
import { nameOf } from '../../base/sql/code.ts';
import type { Dialect } from '../../base/sql/dialects.ts';
import { endOf, type Token } from '../../base/sql/tokens.ts';
import { type Fingerprinted, fingerprintOf } from './fingerprint.ts';
import { type EntrySink, type LogEntry, MAX_STATEMENT_BYTES, type SkipReason } from './log-entry.ts';
import { OperationSamples } from './operation-samples.ts';
import { Queries, type Sent } from './queries.ts';

interface Connection {
  database: string;
  /** `guessed` is from a COMMIT without a BEGIN, where the log starts after the SET. */
  autocommit: 'on' | 'off' | 'guessed';
  /** 1 from a BEGIN to its end. */
  begins: number;
  /** Its transaction proved too long to keep, so the rest of it runs alone too. */
  isBroken: boolean;
  pending: Sent[];
  pendingBytes: number;
}

const MOST_STEPS = 500;
const MOST_PENDING_BYTES = 20_000_000;
/** A slow log need not show that a connection has ended. */
const MOST_CONNECTIONS = 50_000;
const ENDS_SESSION = /^(Quit|Connect|Change user|Reset connection)$/i;
const AUTOCOMMIT = /\bautocommit\s*:?=\s*'?(\w+)/i;

export class Traffic implements EntrySink {
  statements = 0;
  unreadableLines = 0;
  fastestSeconds = Infinity;
  isSampled = false;
  dialect: Dialect = 'mysql';
  /** Its log does not say which connection sent what. */
  isAnonymous = false;
  readonly skipped: Partial<Record<SkipReason, number>> = {};
  readonly queries = new Queries();
  readonly operations = new OperationSamples((statements) => this.skip('rare', statements));
  private readonly connections = new Map<string, Connection>();
  private pendingBytes = 0;

  constructor(readonly keepsWrites: boolean) {}

  skip(reason: SkipReason, count = 1): void {
    if (count) this.skipped[reason] = (this.skipped[reason] ?? 0) + count;
  }

  unreadable(): void {
    this.unreadableLines++;
  }

  entry(entry: LogEntry): void {
    const { command, count = 1, dialect = 'mysql' } = entry;
    if (this.statements > 0 && dialect !== this.dialect)
      throw invalid(
        'The logs are of both MySQL and PostgreSQL, and a job has one kind of SQL. Capture each kind by itself.',
      );
    this.dialect = dialect;
    this.isAnonymous ||= entry.flaw === 'incomplete_transaction';
    const sql = command ? `administrator command ${command}` : entry.sql.slice(0, MAX_STATEMENT_BYTES);
    const found = fingerprintOf(sql);
    if (command && ENDS_SESSION.test(command)) this.forget(entry.connection);
    const connection = this.connectionOf(entry);
    const flaw = entry.sql.length > MAX_STATEMENT_BYTES ? 'too_long' : found.isWhole ? entry.flaw : 'cut_off';
    if (!flaw && this.splits(entry, found)) return;
    this.statements += count;
    this.fastestSeconds = Math.min(this.fastestSeconds, entry.seconds ?? Infinity);
    this.isSampled ||= entry.isSampled ?? false;
    if (flaw === 'cut_off' || flaw === 'too_long') {
      this.skip(flaw, count);
      return;
    }

    const sent = this.queries.sent(sql, found, dialect);
    const { kind } = sent.query;
    if (command) this.skip(/Binlog|Register/.test(command) ? 'replication' : 'command', count);
    else if (flaw) this.skip(flaw, count);
    else if (kind === 'begin') this.begin(connection);
    else if (kind === 'commit' || kind === 'rollback') this.finish(connection, kind, 1);
    else if (kind === 'write' && entry.isReplicated) this.skip('replication', count);
    else if (kind === 'read' || (kind === 'write' && this.keepsWrites)) this.run(connection, sent, count);
    else {
      this.skip(kind, count);
      if (kind === 'session') this.setUp(connection, sql, found);
    }
  }

  /** Call it after the last log. */
  end(): void {
    for (const id of this.connections.keys()) this.forget(id);
  }

  /** A client can send several statements at once. The body of a routine has semicolons of its own. */
  private splits(entry: LogEntry, { tokens, fingerprint }: Fingerprinted): boolean {
    if (!fingerprint.includes(' ; ') || /^(\/\*\S* )?(create|alter|begin not) /.test(fingerprint))
      return false;
    const semicolons = tokens.filter(({ kind, text }) => kind === 'symbol' && text === ';');
    let from = 0;
    for (const to of semicolons.length ? [...semicolons.map(endOf), endOf(tokens.at(-1) as Token)] : []) {
      if (to - from > 1) this.entry({ ...entry, sql: entry.sql.slice(from, to) });
      from = to;
    }
    return from > 0;
  }

  private connectionOf({ connection: id, database }: LogEntry): Connection {
    let connection = this.connections.get(id);
    if (!connection) {
      if (this.connections.size >= MOST_CONNECTIONS)
        for (const oldest of [...this.connections.keys()].slice(0, MOST_CONNECTIONS / 2)) this.forget(oldest);
      connection = {
        database: '',
        autocommit: 'on',
        begins: 0,
        isBroken: false,
        pending: [],
        pendingBytes: 0,
      };
      this.connections.set(id, connection);
    }
    connection.database = database ?? connection.database;
    return connection;
  }

  private setUp(connection: Connection, sql: string, { fingerprint, tokens }: Fingerprinted): void {
    if (fingerprint.startsWith('use ')) connection.database = nameOf(tokens[1]) ?? '';
    const value = fingerprint.startsWith('set ') && AUTOCOMMIT.exec(sql)?.[1];
    if (!value) return;
    const isOff = /^(0|off|false)$/i.test(value);
    if (connection.autocommit === 'guessed') this.runAlone(connection);
    else if (!isOff && connection.autocommit === 'off') this.finish(connection, 'commit', 0);
    connection.autocommit = isOff ? 'off' : 'on';
  }

  private begin(connection: Connection): void {
    if (connection.autocommit === 'guessed') {
      this.runAlone(connection);
      connection.autocommit = 'on';
    }
    this.finish(connection, 'commit', 0);
    connection.begins = 1;
  }

  private run(connection: Connection, sent: Sent, count: number): void {
    const { begins, autocommit, isBroken, pending, database } = connection;
    if (isBroken || (!begins && autocommit === 'on')) {
      this.operations.add(database, [sent], undefined, count, count);
      return;
    }
    const bytes = sent.values.reduce((sum, value) => sum + value.length + 40, 200);
    pending.push(sent);
    connection.pendingBytes += bytes;
    this.pendingBytes += bytes;
    if (pending.length <= MOST_STEPS && this.pendingBytes <= MOST_PENDING_BYTES) return;
    this.runAlone(connection);
    connection.isBroken = true;
  }

  /** `ends` is 0 where the transaction ends without a statement of its own. */
  private finish(connection: Connection, ending: 'commit' | 'rollback', ends: number): void {
    const { database, begins, isBroken, autocommit } = connection;
    const sent = this.takePending(connection);
    if (sent.length) this.operations.add(database, sent, ending, begins + sent.length + ends);
    else this.skip(isBroken ? 'incomplete_transaction' : 'empty_transaction', begins + ends);
    if (ends && !begins && autocommit === 'on' && !isBroken) connection.autocommit = 'guessed';
    Object.assign(connection, { begins: 0, isBroken: false });
  }

  private takePending(connection: Connection): Sent[] {
    this.pendingBytes -= connection.pendingBytes;
    connection.pendingBytes = 0;
    return connection.pending.splice(0);
  }

  private runAlone(connection: Connection): void {
    for (const sent of this.takePending(connection))
      this.operations.add(connection.database, [sent], undefined, 1);
  }

  private forget(id: string): void {
    const connection = this.connections.get(id);
    if (!connection) return;
    this.runAlone(connection);
    this.skip('incomplete_transaction', connection.begins);
    this.connections.delete(id);
  }
}
