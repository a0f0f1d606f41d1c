// An export of mysql.slow_log or mysql.general_log, which is where RDS logs by default.

import { parse } from 'csv-parse/sync';
import { unescaped } from '../../base/sql/literals.ts';
import { generalEntry } from './general-log.ts';
import { type EntrySink, isCommand, type LogEntry, type LogReader, StatementText } from './log-entry.ts';

const SLOW_COLUMNS =
  'start_time user_host query_time lock_time rows_sent rows_examined db last_insert_id insert_id server_id sql_text thread_id'.split(
    ' ',
  );
const GENERAL_COLUMNS = 'event_time user_host thread_id server_id command_type argument'.split(' ');

const HEADER = /^(?:"?\w+"?[,;\t])*"?(?:sql_text|argument)"?(?:[,;\t]"?\w*"?)*$/i;
const ROW = /^"?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.\d]*"?[,\t]"?[^\t,]*\[/;
/** A field as the mysql client, INTO OUTFILE and the table's own file write it, with backslashes for escapes. */
const ESCAPED_FIELDS = { '\t': /()((?:[^\t\\]+|\\.?)*)\t/gs, ',': /"((?:[^"\\]+|\\.)*)",|([^,]*),/gs };

export const opensTable = (line: string): boolean => HEADER.test(line) || ROW.test(line);

const secondsOf = (time: string): number =>
  time.split(':').reduce((seconds, part) => 60 * seconds + Number(part), 0);

/** The text is a BLOB in MySQL, which some clients print in hex. */
const textOf = (field: string): string =>
  /^0x([\da-f]{2})+$/i.test(field) ? Buffer.from(field.slice(2), 'hex').toString('latin1') : field;

function entryOf(row: Record<string, string | undefined>): LogEntry {
  const { thread_id: connection = row.user_host ?? '', db: database, query_time: time } = row;
  if (row.argument !== undefined)
    return generalEntry(connection, row.command_type ?? 'Query', textOf(row.argument));
  const text = textOf(row.sql_text ?? '');
  const seconds = time ? secondsOf(time) : undefined;
  return { connection, database, seconds, ...(isCommand(text) ? { sql: '', command: text } : { sql: text }) };
}

export class LogTable implements LogReader {
  private readonly delimiter: string;
  /** CSV from a spreadsheet or a GUI has a header, and doubles its quotes. */
  private readonly isPlainCsv: boolean;
  private columns: string[] | undefined;
  private readonly record = new StatementText();
  private isInQuotes = false;

  constructor(
    private readonly sink: EntrySink,
    first: string,
  ) {
    this.delimiter = /[,;\t]/.exec(first)?.[0] ?? '\t';
    this.isPlainCsv = HEADER.test(first) && (this.delimiter !== '\t' || first.includes('"'));
  }

  line(line: string): void {
    if (this.record.isEmpty && !line.trim()) return;
    this.record.add(line);
    if (this.isPlainCsv) this.isInQuotes = this.isInQuotes === (line.split('"').length % 2 === 1);
    const goesOn = this.isPlainCsv ? this.isInQuotes : line.slice(-200).replaceAll('\\\\', '').endsWith('\\');
    if (!goesOn) this.end(true);
  }

  end(isWhole: boolean): void {
    if (this.record.isEmpty) return;
    const text = this.record.take();
    const fields = this.isInQuotes ? [] : this.fieldsOf(text);
    this.isInQuotes = false;
    if (text.length < 1000 && HEADER.test(text)) {
      this.columns = fields.map((name) => name.toLowerCase()).filter(Boolean);
      return;
    }
    this.columns ??= fields.length > GENERAL_COLUMNS.length ? SLOW_COLUMNS : GENERAL_COLUMNS;
    if (fields.length >= this.columns.length)
      this.sink.entry(entryOf(Object.fromEntries(this.columns.map((name, at) => [name, fields[at]]))));
    else if (!isWhole || ROW.test(text)) this.sink.entry({ connection: '', sql: '', flaw: 'cut_off' });
    else this.sink.unreadable();
  }

  private fieldsOf(text: string): string[] {
    const { delimiter } = this;
    if (this.isPlainCsv)
      return parse(text, { delimiter, relax_quotes: true, skip_records_with_error: true })[0] ?? [];
    return [...(text + delimiter).matchAll(ESCAPED_FIELDS[delimiter === ',' ? ',' : '\t'])].map(
      ([, quoted, bare]) => (quoted || bare || '').replace(/\\(.)/gs, (_, char) => unescaped(char)),
    );
  }
}
