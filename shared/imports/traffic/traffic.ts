// Takes a log's entries, and decides for each whether it is replayed, and in which database.

import { invalid } from '../../base/errors.ts';
import { foldName, nameOf } from '../../base/sql/code.ts';
import { databasesIn } from '../../base/sql/databases.ts';
import type { Dialect } from '../../base/sql/dialects.ts';
import { endOf, type Token } from '../../base/sql/tokens.ts';
import { type Fingerprinted, fingerprintOf } from './fingerprint.ts';
import { type EntrySink, type LogEntry, MAX_STATEMENT_BYTES, type SkipReason } from './log-entry.ts';
import { LoggedConnection, type Replay } from './logged-connection.ts';
import { OperationSamples } from './operation-samples.ts';
import { Queries, type Sent } from './queries.ts';

/** A slow log need not show that a connection has ended. */
const MOST_CONNECTIONS = 50_000;
const ENDS_SESSION = /^(Quit|Connect|Change user|Reset connection)$/i;
const READING = /^[( ]*(select|with|table|values|call|declare|execute|$)/;
const WRITING = /^(insert|update|delete|replace|merge) /;
/** A statement that is skipped for one of these is one that the job would have compared. */
const MISSED: string[] = [
  'cut_off',
  'too_long',
  'no_values',
  'unknown',
  'password',
  'other_database',
  'session_state',
];

const isUserVariable = ({ kind, text }: Token): boolean => kind === 'variable' && !text.startsWith('@@');

/** The rows of an insert are no part of its fingerprint, and may name tables too. */
const hasDottedRows = ({ tokens, slots }: Fingerprinted): boolean =>
  slots.some(
    ({ from, to, holdsRows }) => holdsRows && tokens.slice(from, to).some(({ text }) => text === '.'),
  );

export class Traffic implements EntrySink, Replay {
  statements = 0;
  unreadableLines = 0;
  fastestSeconds = Infinity;
  isSampled = false;
  dialect: Dialect = 'mysql';
  /** Its log does not say which connection sent what. */
  isAnonymous = false;
  /** Something in it was rolled back, or failed. */
  hasUndoing = false;
  readonly skipped: Partial<Record<SkipReason, number>> = {};
  /** By database, the skipped statements that count against a diff's coverage. */
  readonly missed = new Map<string, Partial<Record<SkipReason, number>>>();
  readonly queries = new Queries();
  readonly operations = new OperationSamples((database, statements) =>
    this.miss('rare', database, statements),
  );
  readonly heldBytes = { open: 0, unsure: 0 };
  private readonly connections = new Map<string, LoggedConnection>();

  constructor(readonly keepsWrites: boolean) {}

  skip(reason: SkipReason, count = 1): void {
    if (count) this.skipped[reason] = (this.skipped[reason] ?? 0) + count;
  }

  miss(reason: SkipReason, database: string, count = 1): void {
    this.skip(reason, count);
    const own = this.missed.get(database);
    this.missed.set(database, { ...own, [reason]: (own?.[reason] ?? 0) + count });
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
    const flaw =
      entry.sql.length > MAX_STATEMENT_BYTES
        ? 'too_long'
        : this.isWhole(entry, found)
          ? entry.flaw
          : 'cut_off';
    if (!flaw && this.splits(entry, found)) return;
    this.statements += count;
    this.fastestSeconds = Math.min(this.fastestSeconds, entry.seconds ?? Infinity);
    this.isSampled ||= entry.isSampled ?? false;
    this.hasUndoing ||= entry.flaw === 'failed' || found.fingerprint.startsWith('rollback');
    if (entry.flaw === 'failed')
      connection.fail(entry.isDeadlock || /^commit\b[^;]*$/.test(found.fingerprint));
    const leaveOut = (reason: SkipReason): void => {
      const isWanted =
        READING.test(found.fingerprint) || (this.keepsWrites && WRITING.test(found.fingerprint));
      if (isWanted && MISSED.includes(reason)) this.miss(reason, connection.database, count);
      else this.skip(reason, count);
    };
    if (flaw === 'cut_off' || flaw === 'too_long') return void leaveOut(flaw);

    const sent = this.queries.sent(sql, found, dialect);
    const { kind } = sent.query;
    if (command) this.skip(/Binlog|Register/.test(command) ? 'replication' : 'command', count);
    else if (flaw) leaveOut(flaw);
    else if (kind === 'begin') connection.begin();
    else if (kind === 'commit' || kind === 'rollback') {
      connection.finish(kind, 1);
      if (found.fingerprint.includes(' and chain')) connection.chain();
    } else if (kind === 'write' && entry.isReplicated) this.skip('replication', count);
    else if (kind === 'read' || (kind === 'write' && this.keepsWrites)) {
      const obstacle = this.replay(connection, sql, found, sent, count);
      if (obstacle) leaveOut(obstacle);
    } else {
      leaveOut(kind);
      if (found.fingerprint.startsWith('use ')) connection.database = nameOf(found.tokens[1]) ?? '';
      if (kind === 'session') connection.setUp(sql, found.fingerprint);
      if (kind !== 'write') connection.session.note(sql, found, dialect);
    }
  }

  /** Call it after the last log. */
  end(): void {
    for (const id of this.connections.keys()) this.forget(id);
  }

  /** A write that lost its last line can still be SQL. One that may have is trusted only if the log has shown it whole. */
  private isWhole({ mayGoOn, sql }: LogEntry, { isWhole, fingerprint }: Fingerprinted): boolean {
    const isInDoubt =
      mayGoOn && /^(with|update|delete|merge) /.test(fingerprint) && !sql.trimEnd().endsWith(';');
    return isWhole && (!isInDoubt || this.queries.has(fingerprint));
  }

  /** Gives why it cannot be replayed, if it cannot. A statement goes to the target's database, so it may name no other. */
  private replay(
    connection: LoggedConnection,
    sql: string,
    found: Fingerprinted,
    logged: Sent,
    count: number,
  ): SkipReason | undefined {
    const { session } = connection;
    const needsSession =
      logged.query.kind === 'write' && (session.hasSettings || found.tokens.some(isUserVariable));
    if (needsSession || session.usesTemporaryTable(found)) return 'session_state';
    let [sent, { database }] = [logged, connection];
    if (this.dialect === 'mysql' && (logged.query.namesDatabase || hasDottedRows(found))) {
      const { names, hasBareTable, local } = databasesIn(sql);
      const used = [...(database && (hasBareTable || names.length === 0) ? [database] : []), ...names];
      if (local === undefined || new Set(used.map(foldName)).size > 1) return 'other_database';
      if (foldName(used[0]) !== foldName(database)) database = used[0] ?? '';
      sent = this.queries.sent(local, fingerprintOf(local), this.dialect, false);
    }
    const mayWrite = sent.query.kind === 'write' || (this.keepsWrites && sent.query.hasCall);
    connection.run({ ...sent, database, mayWrite, lacksSettings: session.hasSettings }, count);
    return undefined;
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

  private connectionOf({ connection: id, database, count }: LogEntry): LoggedConnection {
    let connection = this.connections.get(id);
    if (!connection) {
      if (this.connections.size >= MOST_CONNECTIONS)
        for (const oldest of [...this.connections.keys()].slice(0, MOST_CONNECTIONS / 2)) this.forget(oldest);
      // A digest stands for many statements, and is in no transaction.
      connection = new LoggedConnection(this, count !== undefined);
      this.connections.set(id, connection);
    }
    connection.database = database ?? connection.database;
    return connection;
  }

  private forget(id: string): void {
    this.connections.get(id)?.close();
    this.connections.delete(id);
  }
}
