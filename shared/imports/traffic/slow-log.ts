// The slow log of MySQL, MariaDB and Percona Server: lines of facts that start with #, and then a statement.

import { type EntrySink, isBanner, type LogEntry, type LogReader, StatementText } from './log-entry.ts';

/** An export from CloudWatch Logs puts its own time in front of each entry. */
const OPENING = /^(?:\d{4}-[\d-]+T[\d:.]+Z )?# (?:Time: \d|User@Host: .*@|Query_time: \d)/;
const CONTEXT = /^SET (?:(?:last_)?insert_id=\d+,)*timestamp=[\d.]+;\s*$/;
const USE = /^use `?(.+?)`?;\s*$/;
const COMMAND = /^# administrator command: (.+);\s*$/;

export const opensSlowEntry = (line: string): boolean => OPENING.test(line);

export class SlowLog implements LogReader {
  private facts = '';
  private hasContext = false;
  /** A `use` line holds for the entries after it, whichever their connection. */
  private database: string | undefined;
  /** The last `use` or `SET timestamp`, which is the statement itself if no other follows. */
  private lastContext = '';
  private readonly text = new StatementText();
  /** Whether the text so far ends as a statement does. */
  private isEnded = false;

  constructor(private readonly sink: EntrySink) {}

  line(line: string): void {
    const isFact = line.startsWith('#');
    const isInText = !this.text.isEmpty || this.hasContext;
    if ((isFact || line[4] === '-') && OPENING.test(line)) {
      // A statement can have a comment of that form, which is all that a lone Query_time could be here.
      if (!line.startsWith('# Query') || this.text.isEmpty || this.isEnded) {
        if (isInText || this.facts.includes('Query_time')) this.end(true);
        this.facts += `${line}\n`;
        return;
      }
    }
    if ((this.text.isEmpty || this.isEnded) && (!line.trim() || isBanner(line))) return;
    if (!this.facts) this.sink.unreadable();
    else if (isFact && !isInText && !COMMAND.test(line))
      this.facts += line.startsWith('# explain') ? '' : `${line}\n`;
    else if (!this.text.isEmpty || !this.takeContext(line)) {
      this.text.add(line);
      this.isEnded = line.trimEnd().endsWith(';');
    }
  }

  end(isWhole: boolean): void {
    const { facts, text, lastContext } = this;
    const isEnded = text.isEmpty ? isWhole && lastContext.startsWith('use') : this.isEnded;
    const sql = text.isEmpty ? lastContext : text.take();
    [this.facts, this.lastContext, this.hasContext] = ['', '', false];
    if (sql || facts.includes('Query_time')) this.sink.entry(this.entryOf(facts, sql, isEnded));
  }

  private takeContext(line: string): boolean {
    const used = this.hasContext ? undefined : USE.exec(line)?.[1];
    if (used === undefined && (this.lastContext.startsWith('SET') || !CONTEXT.test(line))) return false;
    this.database = used ?? this.database;
    this.lastContext = line;
    this.hasContext = true;
    return true;
  }

  private entryOf(facts: string, sql: string, isEnded: boolean): LogEntry {
    const command = sql.startsWith('#') ? COMMAND.exec(sql)?.[1] : undefined;
    const hasFailed = / (?:Last_e|E)rrno: [1-9]/.test(facts);
    const seconds = /Query_time: ([\d.]+)/.exec(facts)?.[1];
    const flaw = hasFailed ? 'failed' : facts.includes('Stored_routine:') ? 'inside_routine' : undefined;
    return {
      connection: (/ (?:Id|Thread_id): +(\d+)/.exec(facts) ?? /User@Host: (.*)/.exec(facts))?.[1] ?? '',
      database: this.database && !facts.includes('Schema:') ? this.database : this.schemaIn(facts),
      sql: command ? '' : sql,
      command,
      seconds: seconds ? Number(seconds) : undefined,
      isDeadlock: hasFailed && /rrno: 1213\b/.test(facts),
      isReplicated: facts.includes('[SQL_SLAVE]'),
      isSampled: /Log_slow_rate_type: query +Log_slow_rate_limit: (?![01]\s)/.test(facts),
      flaw: isEnded ? flaw : 'cut_off',
    };
  }

  private schemaIn(facts: string): string {
    return /Schema: (\S*)/.exec(facts)?.[1] ?? '';
  }
}
