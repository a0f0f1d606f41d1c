// PostgreSQL's log in its four formats: stderr with any log_line_prefix, syslog, csvlog and jsonlog.

import { type EntrySink, type LogReader, MAX_STATEMENT_BYTES, StatementText } from './log-entry.ts';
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
  /** The connection, for a prefix that gives none. */
  process = '';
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
      // An editor or a log collector may have changed the tab, and the statement must not run without this line.
      this.close(false);
      this.sink.unreadable();
    }
  }

  end(isWhole: boolean): void {
    this.close(isWhole);
    this.messages.end();
  }

  close(isWhole: boolean, mayGoOn = false): void {
    if (!this.opening) return;
    const [, prefix = '', level = ''] = this.opening;
    this.opening = null;
    const [, named, database = named] = DATABASE.exec(prefix) ?? [];
    this.messages.add({
      connection: CONNECTION.exec(prefix)?.[0] ?? this.process,
      database: database?.startsWith('[') ? undefined : database,
      level,
      text: this.text.take(),
      isCutOff: !isWhole,
      mayGoOn,
    });
  }
}

/** A time and a host, the program with its process, and then the number of the message and of its piece. */
const SYSLOG = /^[^'"[]{0,200}\w\[(?:postgres\.)?(\d+)\]: (?:\[[A-Z_]+\] )?(?:\[(\d+)(?:-(\d+))?\] )?(.*)$/s;
const ESCAPES: Record<string, string> = { '#011': '\t', '#012': '\n', '#015': '\r' };
const PARTS = ['DETAIL', 'STATEMENT', 'HINT', 'CONTEXT', 'QUERY', 'LOCATION'];
const MOST_PROCESSES = 1000;

interface Pieces {
  text: string;
  number: string | undefined;
  count: number;
  isWhole: boolean;
}

/** Syslog gets a message in pieces: one for each line, and more for a long line. Those of other processes come between. */
class SyslogLog implements LogReader {
  private readonly open = new Map<string, Pieces>();
  private last = '';

  constructor(
    private readonly sink: EntrySink,
    private readonly messages = new StderrLog(sink),
  ) {}

  line(line: string): void {
    const [, process = this.last, number, piece = '1', escaped] = SYSLOG.exec(line) ?? [];
    if (escaped === undefined && !line.trim()) return;
    const text = (escaped ?? line).replace(/#01[125]/g, (code) => ESCAPES[code] as string);
    const level = OPENING.exec(text)?.[2];
    const pieces = this.open.get(process);
    this.last = process;
    if (pieces && (number ? number === pieces.number && piece !== '1' : !level || PARTS.includes(level))) {
      pieces.isWhole &&= !number || Number(piece) === ++pieces.count;
      const isSameLine = number && !text.startsWith('\t') && !PARTS.includes(level ?? '');
      if (pieces.text.length < 3 * MAX_STATEMENT_BYTES) pieces.text += (isSameLine ? '' : '\n') + text;
      return;
    }
    this.close(process);
    if (this.open.size >= MOST_PROCESSES) this.close(this.open.keys().next().value as string);
    if (piece === '1') this.open.set(process, { text, number, count: 1, isWhole: true });
    else this.sink.unreadable();
  }

  /** A log can be rotated between two pieces. */
  end(isWhole: boolean): void {
    for (const [process, pieces] of this.open) {
      pieces.isWhole &&= isWhole || process !== this.last;
      this.close(process, true);
    }
    this.messages.end(true);
  }

  private close(process: string, mayGoOn = false): void {
    const pieces = this.open.get(process);
    if (!pieces) return;
    this.open.delete(process);
    this.messages.process = process;
    for (const line of pieces.text.split('\n')) {
      if (!pieces.isWhole && OPENING.test(line)) this.messages.close(false);
      this.messages.line(line);
    }
    this.messages.close(pieces.isWhole, mayGoOn);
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
  const prefix = OPENING.exec(line)?.[1];
  if (prefix === undefined || /['"]/.test(prefix)) return undefined;
  return SYSLOG.test(prefix) ? new SyslogLog(sink) : new StderrLog(sink);
}
