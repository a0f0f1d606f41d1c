// What every kind of log comes down to.

import type { Dialect } from '../../base/sql/dialects.ts';

export const SKIP_REASONS = {
  write: 'they write or lock rows. --writes keeps them',
  ddl: 'they change the schema',
  administration: 'they manage or watch the server',
  replication: 'they are part of replication',
  password: 'they carry a password or a secret',
  session: 'they set up a session, or take a lock or a savepoint',
  command: 'they are commands of the protocol, such as Prepare, Ping and Quit',
  empty_transaction: 'they begin or end a transaction that has nothing to replay',
  incomplete_transaction:
    'they begin or end a transaction that is too long or not whole, whose other statements run alone',
  not_committed: 'they are writes that were undone, or whose commit is not in the log',
  session_state:
    "they need their connection's cursors, prepared statements, temporary tables, variables or settings, which are not replayed",
  inside_routine: 'they ran inside a stored routine, and its CALL is what counts',
  failed: 'they failed on the server',
  cut_off: 'the log does not hold all of their text',
  too_long: 'they are longer than 500,000 bytes',
  other_database: 'they use another database. --database chooses one',
  no_values: 'their values are not known: a digest has none for a write, and a log may leave out parameters',
  rare: 'they are the rarest, and did not fit in a job',
  unknown: 'they are no SQL that dbswarm knows',
} as const;
export type SkipReason = keyof typeof SKIP_REASONS;

export const MAX_STATEMENT_BYTES = 500_000;

/** Its texts hold one character for each byte, since a statement can have binary strings. */
export interface LogEntry {
  connection: string;
  /** Undefined where the log leaves it to what the connection did before. */
  database?: string | undefined;
  sql: string;
  /** Default: mysql. */
  dialect?: Dialect;
  /** Set in place of SQL for a command of the protocol, such as Quit. */
  command?: string | undefined;
  seconds?: number | undefined;
  /** A replica's own thread ran it. */
  isReplicated?: boolean;
  /** The server logs only some statements, chosen at random. */
  isSampled?: boolean;
  flaw?: SkipReason | undefined;
  /** Its failure rolled back its whole transaction. */
  isDeadlock?: boolean;
  /** Nothing in the log shows that it ends here. */
  mayGoOn?: boolean | undefined;
  /** How many statements it stands for. Default: 1. */
  count?: number;
}

export interface EntrySink {
  entry(entry: LogEntry): void;
  /** A line that belongs to no entry. */
  unreadable(): void;
}

export interface LogReader {
  line(text: string): void;
  /** `isWhole` is false where the text breaks off. */
  end(isWhole: boolean): void;
}

const COMMANDS =
  'Connect|Connect Out|Quit|Init DB|Field List|Refresh|Shutdown|Statistics|Processlist|Kill|Debug|Ping|Change user|Binlog Dump|Binlog Dump GTID|Register Slave|Register Replica|Prepare|Long Data|Close stmt|Reset stmt|Set option|Fetch|Reset Connection|Reset connection|Bulk_execute|Error';
export const COMMAND_NAMES = `${COMMANDS}|Query|Execute`;
const COMMAND = new RegExp(`^(?:${COMMANDS}|Execute)$`);

export const isCommand = (text: string): boolean => text.length < 20 && COMMAND.test(text);

/** The three lines that a server writes whenever it opens a log. */
export const isBanner = (line: string): boolean =>
  line.includes('started with:')
    ? line.includes(', Version: ')
    : /^(Tcp port: \d|TCP Port: \d|Time\s+Id\s+Command\s+Argument)/.test(line);

/** The lines of one statement, of which no more is kept than a job can hold. */
export class StatementText {
  private lines: string[] = [];
  private length = 0;

  get isEmpty(): boolean {
    return this.lines.length === 0;
  }

  add(line: string): void {
    if (this.length <= MAX_STATEMENT_BYTES) this.lines.push(line);
    this.length += line.length + 1;
  }

  take(): string {
    const text = this.lines.length === 1 ? (this.lines[0] as string) : this.lines.join('\n');
    [this.lines, this.length] = [[], 0];
    return text;
  }
}
