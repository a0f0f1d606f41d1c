// Decodes the first row of a whole, framed reply. Only statements that capture pay for this.
import { exactNumber, type Value } from '../../values/value.ts';
import { type Captured, columnValue } from './capture.ts';

const MAX_PAYLOAD = 0xff_ffff;
const UNSIGNED = 0x20;
const NULL_TEXT = 0xfb;
const ERROR = 0xff;
/** Bytes of each integer type in the binary protocol. */
const INTEGER_BYTES: Record<number, number> = { 1: 1, 2: 2, 13: 2, 3: 4, 9: 4 };
const [FLOAT, DOUBLE, TIMESTAMP, LONGLONG, DATE, TIME, DATETIME] = [4, 5, 7, 8, 10, 11, 12];

/** Under mysql2's names, since the first list comes from its prepare. */
export interface Column {
  name: string;
  characterSet: number;
  columnType: number;
  flags: number;
}

/** MariaDB lists a prepared statement's columns only when they differ from those that it last listed. */
interface KnownColumns {
  columns: Column[];
}

class Reader {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  take(length: number): Buffer {
    if (this.at + length > this.bytes.length) throw new Error('The reply is cut short');
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  /** A length-encoded integer. */
  integer(): bigint {
    const first = this.take(1).readUInt8();
    if (first < 0xfb) return BigInt(first);
    if (first === 0xfe) return this.take(8).readBigUInt64LE();
    const size = first === 0xfc ? 2 : 3;
    return BigInt(this.take(size).readUIntLE(0, size));
  }

  field(): Buffer {
    return this.take(Number(this.integer()));
  }

  packet(): Reader {
    const pieces: Buffer[] = [];
    do pieces.push(this.take(this.take(4).readUIntLE(0, 3)));
    while (pieces.at(-1)?.length === MAX_PAYLOAD);
    return new Reader(pieces.length > 1 ? Buffer.concat(pieces) : (pieces[0] as Buffer));
  }
}

function readColumn(packet: Reader): Column {
  // The catalog, the schema, and the table under both its names.
  for (let skipped = 0; skipped < 4; skipped++) packet.field();
  const name = packet.field().toString();
  // The fixed part comes last, after whatever MariaDB adds.
  const fixed = packet.bytes.subarray(-12);
  return {
    name,
    characterSet: fixed.readUInt16LE(0),
    columnType: fixed.readUInt8(6),
    flags: fixed.readUInt16LE(7),
  };
}

const pad = (value: number, width = 2): string => String(value).padStart(width, '0');

function clock(hours: number, rest: Buffer): string {
  const micros = rest.readUInt32LE(2);
  return `${pad(hours)}:${pad(rest.readUInt8(0))}:${pad(rest.readUInt8(1))}${micros ? `.${pad(micros, 6)}` : ''}`;
}

function readTemporal(row: Reader, type: number): string {
  // Trailing fields that are zero are left out.
  const bytes = Buffer.concat([row.field()], 12);
  if (type === TIME)
    return (bytes[0] ? '-' : '') + clock(24 * bytes.readUInt32LE(1) + bytes.readUInt8(5), bytes.subarray(6));
  const day = `${pad(bytes.readUInt16LE(0), 4)}-${pad(bytes.readUInt8(2))}-${pad(bytes.readUInt8(3))}`;
  return type === DATE ? day : `${day} ${clock(bytes.readUInt8(4), bytes.subarray(5))}`;
}

function readBinary(row: Reader, { columnType: type, characterSet, flags }: Column): Value {
  const isUnsigned = flags & UNSIGNED;
  const size = INTEGER_BYTES[type];
  if (size) return isUnsigned ? row.take(size).readUIntLE(0, size) : row.take(size).readIntLE(0, size);
  if (type === LONGLONG)
    return exactNumber(String(isUnsigned ? row.take(8).readBigUInt64LE() : row.take(8).readBigInt64LE()));
  if (type === FLOAT) return row.take(4).readFloatLE();
  if (type === DOUBLE) return row.take(8).readDoubleLE();
  if ([TIMESTAMP, DATE, TIME, DATETIME].includes(type)) return readTemporal(row, type);
  return columnValue(row.field(), type, characterSet);
}

function binaryRow(row: Reader, columns: Column[]): Value[] {
  // The bitmap of NULLs follows a header byte, and starts at its third bit.
  const nulls = row.take(1 + ((columns.length + 9) >> 3)).subarray(1);
  return columns.map((column, index) =>
    nulls.readUInt8((index + 2) >> 3) & (1 << ((index + 2) & 7)) ? null : readBinary(row, column),
  );
}

function textRow(row: Reader, columns: Column[]): Value[] {
  return columns.map(({ columnType, characterSet }) => {
    if (row.bytes[row.at] !== NULL_TEXT) return columnValue(row.field(), columnType, characterSet);
    row.take(1);
    return null;
  });
}

/** `first` has been read up to the end of `count`. */
function readColumns(reply: Reader, first: Reader, count: number, known: KnownColumns): Column[] {
  const isLeftOut = first.bytes[first.at] === 0;
  if (!isLeftOut) known.columns = Array.from({ length: count }, () => readColumn(reply.packet()));
  if (known.columns.length !== count) throw new Error('The reply leaves out columns that were never listed');
  return known.columns;
}

/** For a reply that ends in an error. It may list new columns first, and the next one will not. */
export function noteColumns(bytes: Buffer, prepared: KnownColumns): void {
  try {
    const reply = new Reader(bytes);
    const first = reply.packet();
    if (first.bytes[0] !== ERROR) readColumns(reply, first, Number(first.integer()), prepared);
  } catch {
    // The error came before the list was whole.
  }
}

/** Keeps the columns of `prepared` current. Without it, the reply is to a text statement. */
export function decodeReply(bytes: Buffer, prepared: KnownColumns | undefined): Captured {
  const reply = new Reader(bytes);
  const first = reply.packet();
  const count = Number(first.integer());
  if (count === 0) {
    first.integer(); // The rows affected.
    return { columns: [], row: undefined, insertId: exactNumber(String(first.integer())) };
  }
  const columns = readColumns(reply, first, count, prepared ?? { columns: [] });
  reply.packet(); // The end of the columns.
  const row = reply.packet();
  const isEnd = row.bytes[0] === 0xfe && row.bytes.length < 9;
  return {
    columns: columns.map(({ name }) => name),
    row: isEnd ? undefined : (prepared ? binaryRow : textRow)(row, columns),
    insertId: null,
  };
}
