// PostgreSQL's log in its three formats: stderr with any log_line_prefix, csvlog and jsonlog.

import { type EntrySink, type LogReader, StatementText } from './log-entry.ts';
import { type Message, PostgresMessages } from './postgres-messages.ts';

/** With log_error_verbosity = verbose, a SQLSTATE follows the level. */
const OPENING =
  /^(?!\t)(.{0,500}?)(LOG|DETAIL|STATEMENT|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG|HINT|CONTEXT|QUERY|LOCATION): {2}(?:[\dA-Z]{5}: )?(.*)$/s;
const CSV_OPENING = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} [\w+-]+,("[^"]*")?,("[^"]*")?,\d+,/;
const JSON_OPENING = /^\{"timestamp":"[^"]*",.*"error_severity":/;

/** %c, or %p as people write it. */
const CONNECTION = /\b[\da-f]{8}\.[\da-f]{1,8}\b|(?<=\[)\d+(?=\]|-\d+\])|(?<=\b(?:pid|proc|process)=)\d+/;
/** db=%d, or %u@%d. */
const DATABASE = /\b(?:db|database|dbname)=([^\s,\]]+)|@([^\s:@[\]]+)[\s:\]]/;

class StderrLog implements LogReader {
  private opening: RegExpExecArray | null = null;
  private readonly text = new StatementText();

  constructor(
    private readonly sink: EntrySink,
    private readonly messages = new PostgresMessages(sink),
  ) {}

  line(line: string): void {
    const opening = OPENING.exec(line);
    // The server puts a tab after each line break within a message.
    if (this.opening && line.startsWith('\t')) this.text.add(line.slice(1));
    else if (opening) {
      this.close(true);
      this.opening = opening;
      this.text.add(opening[3] ?? '');
    } else if (line.trim()) {
      // An editor may have made spaces of the tab, and the statement must not run without this line.
      if (/^\s/.test(line)) this.close(false);
      this.sink.unreadable();
    }
  }

  end(isWhole: boolean): void {
    this.close(isWhole);
    this.messages.end();
  }

  private close(isWhole: boolean): void {
    if (!this.opening) return;
    const [, prefix = '', level = ''] = this.opening;
    this.opening = null;
    const [, named, database = named] = DATABASE.exec(prefix) ?? [];
    this.messages.add({
      connection: CONNECTION.exec(prefix)?.[0] ?? '',
      database: database?.startsWith('[') ? undefined : database,
      level,
      text: this.text.take(),
      isCutOff: !isWhole,
    });
  }
}

type Row = Omit<Message, 'isCutOff'> & { detail: string | undefined; statement: string | undefined };

/** The server writes one strict form. Setting up a CSV parser for each record would take most of the time. */
const CSV_FIELD = /(?:"([^"]*(?:""[^"]*)*)"|([^,"]*)),/gy;

function csvRow(record: string): Row | undefined {
  const fields = [...`${record},`.matchAll(CSV_FIELD)].map(
    ([, quoted, bare]) => bare ?? quoted?.replaceAll('""', '"'),
  );
  const [database, connection = '', level = '', text = '', detail, statement] = [2, 5, 11, 13, 14, 19].map(
    (at) => fields[at],
  );
  return fields.length > 20
    ? { connection, database: database || undefined, level, text, detail, statement }
    : undefined;
}

function jsonRow(record: string): Row | undefined {
  try {
    // Its bytes beyond ASCII are not escaped, so they stay one character each.
    const fields = JSON.parse(record);
    const [connection = '', database, level = '', text = '', detail, statement] = [
      'session_id',
      'dbname',
      'error_severity',
      'message',
      'detail',
      'statement',
    ].map((name) => fields[name] && String(fields[name]));
    return { connection, database, level, text, detail, statement };
  } catch {
    return undefined;
  }
}

/** A record holds a message with all its parts. */
class RecordLog implements LogReader {
  private readonly record = new StatementText();
  private isInQuotes = false;

  constructor(
    private readonly sink: EntrySink,
    private readonly isCsv: boolean,
    private readonly messages = new PostgresMessages(sink),
  ) {}

  line(line: string): void {
    if (this.record.isEmpty && !line.trim()) return;
    this.record.add(line);
    this.isInQuotes = this.isCsv && this.isInQuotes === (line.split('"').length % 2 === 1);
    if (!this.isInQuotes) this.close();
  }

  end(): void {
    if (!this.record.isEmpty) this.close();
    this.messages.end();
  }

  private close(): void {
    const row = (this.isCsv ? csvRow : jsonRow)(this.record.take());
    this.isInQuotes = false;
    if (row) this.messages.add(row);
    else this.sink.unreadable();
    if (row?.detail) this.messages.add({ ...row, level: 'DETAIL', text: row.detail });
    if (row?.statement) this.messages.add({ ...row, level: 'STATEMENT', text: row.statement });
  }
}

/** Undefined unless the line begins a message. */
export function postgresReaderFor(line: string, sink: EntrySink): LogReader | undefined {
  const isCsv = CSV_OPENING.test(line);
  if (isCsv || JSON_OPENING.test(line)) return new RecordLog(sink, isCsv);
  // A quote before the level would be of a statement from MySQL's log.
  return /^[^'"]*$/.test(OPENING.exec(line)?.[1] ?? "'") ? new StderrLog(sink) : undefined;
}
