// The general log: a time, a connection, a command and its argument, which can go on over further lines.

import {
  COMMAND_NAMES,
  type EntrySink,
  isBanner,
  type LogEntry,
  type LogReader,
  StatementText,
} from './log-entry.ts';

/** MariaDB gives the time only when its second has changed. */
const TIME = String.raw`(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d) ?)+|\d{6} [ \d]\d:\d\d:\d\d|\t`;
const OPENING = new RegExp(String.raw`^(?:${TIME})\s*(\d+) (${COMMAND_NAMES})(?:\t(.*)| *)$`, 's');

export const opensGeneralEntry = (line: string): boolean => OPENING.test(line);

export function generalEntry(connection: string, command: string, argument: string): LogEntry {
  if (command === 'Query' || command === 'Execute') return { connection, sql: argument };
  const database =
    command === 'Init DB'
      ? argument
      : /^(Connect|Change user)$/.test(command)
        ? / on (\S*)/.exec(argument)?.[1]
        : undefined;
  return { connection, sql: '', command, database };
}

export class GeneralLog implements LogReader {
  private opening: RegExpExecArray | null = null;
  private readonly text = new StatementText();

  constructor(private readonly sink: EntrySink) {}

  line(line: string): void {
    const opening = OPENING.exec(line);
    if (opening || isBanner(line)) {
      this.end(true);
      this.opening = opening;
      if (opening) this.text.add(opening[3] ?? '');
    } else if (this.opening) this.text.add(line);
    else if (line.trim()) this.sink.unreadable();
  }

  end(isWhole: boolean): void {
    if (!this.opening) return;
    const [, connection = '', command = ''] = this.opening;
    this.opening = null;
    const entry = generalEntry(connection, command, this.text.take());
    this.sink.entry(isWhole ? entry : { ...entry, flaw: 'cut_off' });
  }
}
