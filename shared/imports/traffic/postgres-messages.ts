// Follows PostgreSQL's messages, in whatever format they were logged. A statement's parameters and its error come after it.

import { type EntrySink, type LogEntry, MAX_STATEMENT_BYTES } from './log-entry.ts';
import { postgresStatement } from './postgres-statement.ts';

export interface Message {
  /** Empty where the log does not say. */
  connection: string;
  database: string | undefined;
  /** LOG or ERROR, or the DETAIL or STATEMENT of the message before. */
  level: string;
  text: string;
  isCutOff?: boolean;
  mayGoOn?: boolean;
}

interface Held extends Omit<LogEntry, 'sql'> {
  text: string;
  parameters?: string;
}

const STATEMENT =
  /^(?:duration: ([\d.]+) ms {1,2})?(statement|execute fetch from|execute|parse|bind)(?: [^:\n]*)?: /;
const COMMANDS: Record<string, string> = { parse: 'Prepare', bind: 'Bind', 'execute fetch from': 'Fetch' };
const FAILURES = ['ERROR', 'FATAL', 'PANIC'];
const BOUNDARY = /^\s*(begin|start\s+transaction|commit|rollback)\b/i;
/** A connection's last statement waits for its next message, and one that has ended sends none. */
const MOST_HELD = 1000;

export class PostgresMessages {
  private readonly held = new Map<string, Held>();
  private last: Message | undefined;
  /** The last error, until the log says which statement it was of. */
  private error: Message | undefined;

  constructor(private readonly sink: EntrySink) {}

  add(message: Message): void {
    const { connection, level, text } = message;
    // The parts of one message are written together.
    const parent = this.last?.connection === connection ? this.last : undefined;
    if (level === 'DETAIL') this.detail(message, parent);
    else if (level === 'STATEMENT') {
      if (FAILURES.includes(parent?.level ?? '')) this.fail(message);
    } else if (/^(LOG|ERROR|FATAL|PANIC|WARNING|NOTICE)$/.test(level)) {
      this.blameLast();
      this.last = message;
      if (level === 'ERROR') this.error = message;
    }
    if (level !== 'LOG') return;

    const [head, ms, kind = ''] = STATEMENT.exec(text) ?? [];
    if (head) {
      const seconds = ms === undefined ? undefined : Number(ms) / 1000;
      this.hold(message, { text: text.slice(head.length), command: COMMANDS[kind], seconds });
    } else if (text.startsWith('disconnection: ')) this.hold(message, { text: '', command: 'Quit' });
    else if (text.startsWith('connection authorized: '))
      this.hold(message, { text: '', command: 'Connect', database: / database=(\S+)/.exec(text)?.[1] });
  }

  end(): void {
    this.blameLast();
    for (const connection of this.held.keys()) this.release(connection);
  }

  private detail({ connection, text, isCutOff }: Message, parent: Message | undefined): void {
    const held = this.held.get(connection);
    if (!held || !STATEMENT.test(parent?.text ?? '') || !/^parameters: /i.test(text)) return;
    held.parameters = text;
    if (isCutOff) held.flaw = 'cut_off';
  }

  /** A statement that is logged with its duration has succeeded, so a failed one is logged only here. */
  private fail(message: Message): void {
    this.error = undefined;
    const held = this.held.get(message.connection);
    if (held?.text === message.text && held.seconds === undefined && !held.command && !held.flaw)
      held.flaw = 'failed';
    else this.hold(message, { text: message.text, flaw: 'failed' });
  }

  /** An error with no statement, as of a constraint that is checked at the commit, is put down to the one before it. */
  private blameLast(): void {
    const held = this.error && this.held.get(this.error.connection);
    if (held) held.flaw = 'failed';
    this.error = undefined;
  }

  private hold(
    { connection, database, isCutOff, mayGoOn, text }: Message,
    statement: Omit<Held, 'connection'>,
  ): void {
    this.release(connection);
    if (this.held.size >= MOST_HELD) this.release(this.held.keys().next().value as string);
    const flaw = text.length >= MAX_STATEMENT_BYTES ? 'too_long' : isCutOff ? 'cut_off' : statement.flaw;
    this.held.set(connection, { connection, database, ...statement, flaw, mayGoOn });
  }

  private release(connection: string): void {
    const held = this.held.get(connection);
    if (!held) return;
    this.held.delete(connection);
    const { text, parameters, ...entry } = held;
    const { sql, flaw } = postgresStatement(entry.command ? '' : text, parameters);
    // Other connections' statements may stand between a BEGIN and its COMMIT.
    const isAstray = !connection && BOUNDARY.test(sql);
    this.sink.entry({
      ...entry,
      sql,
      dialect: 'postgres',
      flaw: entry.flaw ?? flaw ?? (isAstray ? 'incomplete_transaction' : undefined),
    });
  }
}
