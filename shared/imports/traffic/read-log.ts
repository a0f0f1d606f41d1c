// From a log's bytes to its entries, a piece at a time.

import { GeneralLog, opensGeneralEntry } from './general-log.ts';
import { type EntrySink, isBanner, type LogReader, MAX_STATEMENT_BYTES } from './log-entry.ts';
import { LogTable, opensTable } from './log-table.ts';
import { postgresReaderFor } from './postgres-log.ts';
import { opensSlowEntry, SlowLog } from './slow-log.ts';

const [LINE_FEED, CARRIAGE_RETURN] = [0x0a, 0x0d];
/** A table's export doubles a statement that it gives in hex. */
const MAX_LINE_BYTES = 3 * MAX_STATEMENT_BYTES;
/** RDS puts this where it cuts a download, on a line of its own. */
const RDS_NOTICE = /^\s*\[Your log message was truncated\]/;
/** `aws rds download-db-log-file-portion` prints this unless it is told to print text. */
const RDS_JSON = /^\s*\{?\s*"LogFileData": *("(?:[^"\\]+|\\.)*")/;
const RDS_JSON_REST = /^\s*([{}]|"(Marker|AdditionalDataPending)":.*)\s*$/;
const MAX_JSON_BYTES = 50_000_000;

function readerFor(line: string, sink: EntrySink): LogReader | undefined {
  if (opensSlowEntry(line)) return new SlowLog(sink);
  if (opensGeneralEntry(line)) return new GeneralLog(sink);
  return line.length < MAX_LINE_BYTES && opensTable(line)
    ? new LogTable(sink, line)
    : postgresReaderFor(line, sink);
}

/** Tells the kind of log from its first entry. What stands before that is the end of an entry that was rotated away. */
class AnyLog implements LogReader {
  private reader: LogReader | undefined;
  private hasCarriageReturns: boolean | undefined;
  private isJson = false;
  /** An RDS download in JSON can end within a line, which its next part completes. */
  private jsonRest = '';

  constructor(private readonly sink: EntrySink) {}

  get maxLineBytes(): number {
    return this.reader && !this.isJson ? MAX_LINE_BYTES : MAX_JSON_BYTES;
  }

  line(raw: string): void {
    // Where a log was not saved with them, a carriage return is part of a statement.
    if (!this.reader) this.hasCarriageReturns = raw.endsWith('\r');
    const line = this.hasCarriageReturns && raw.endsWith('\r') ? raw.slice(0, -1) : raw;
    if (this.reader && !this.isJson) this.text(line);
    else if (RDS_JSON.test(line)) this.json(RDS_JSON.exec(line)?.[1] as string);
    else if (!RDS_JSON_REST.test(line)) this.text(line);
  }

  end(isWhole: boolean): void {
    if (this.jsonRest) this.text(this.jsonRest);
    this.reader?.end(this.isJson ? !this.jsonRest : isWhole);
  }

  private json(quoted: string): void {
    this.isJson = true;
    const data: string = JSON.parse(
      Buffer.from(quoted, 'latin1')
        .toString()
        .replace(/\p{Cc}/gu, ' '),
    );
    const lines = (this.jsonRest + Buffer.from(data).toString('latin1')).split('\n');
    this.jsonRest = lines.pop() ?? '';
    for (const line of lines) this.text(line);
  }

  private text(line: string): void {
    this.reader ??= readerFor(line, this.sink);
    if (line.length < 60 && RDS_NOTICE.test(line)) this.reader?.end(false);
    else if (this.reader) this.reader.line(line);
    else if (line.trim() && !isBanner(line)) this.sink.unreadable();
  }
}

const zerosAt = (bytes: Buffer, from: number, to: number): number => {
  let at = from;
  while (at < to && bytes[at] === 0) at++;
  return at - from;
};

/** A log that was truncated while the server wrote to it starts with as many zeros as it had bytes. */
const HOLE_BYTES = 64;

export async function readLog(pieces: AsyncIterable<Buffer>, sink: EntrySink): Promise<void> {
  const log = new AnyLog(sink);
  let begun = '';
  let newline: number | undefined;
  for await (const bytes of pieces) {
    newline ??=
      !bytes.includes(LINE_FEED) && bytes.subarray(0, -1).includes(CARRIAGE_RETURN)
        ? CARRIAGE_RETURN
        : LINE_FEED;
    for (let from = 0; from < bytes.length; ) {
      const found = bytes.indexOf(newline, from);
      const to = found < 0 ? bytes.length : found;
      const zeros = begun ? 0 : zerosAt(bytes, from, to);
      if (zeros >= HOLE_BYTES || bytes[from + zeros] === 0x23) from += zeros;
      if (begun.length < log.maxLineBytes) begun += bytes.toString('latin1', from, to);
      from = to + 1;
      if (found < 0) break;
      log.line(begun);
      begun = '';
    }
  }
  if (begun) log.line(begun);
  log.end(!begun);
}
