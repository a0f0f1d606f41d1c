// Sums up a result as its rows arrive, so that none has to be kept.

import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { Digest } from '../../diff/examiner.ts';
import { columnValue } from './capture.ts';

export interface ResultColumn {
  name: string;
  /** Empty for an expression, whose name is its text, with any values in it. */
  orgName?: string;
  columnType?: number;
  characterSet?: number;
}

const [FLOAT, DOUBLE] = [4, 5];
const FLOAT_DIGITS = 6;
/** The decimals and the times, where servers differ in how many zeros they write at the end. */
const FRACTIONS = [0, 246, 7, 11, 12];
const SUM_BYTES = 6;

/** Equal for equal values. */
function canonical(bytes: Buffer | null, type: number, digits: number): string {
  if (bytes === null) return 'N';
  let text = bytes.toString('latin1');
  if (type === FLOAT || type === DOUBLE)
    text = String(Number(Number(text).toPrecision(type === FLOAT ? FLOAT_DIGITS : digits)));
  else if (FRACTIONS.includes(type) && text.includes('.')) text = text.replace(/\.?0*$/, '');
  return `${text.length}:${text}`;
}

export class ResultDigest {
  private readonly inOrder = createHash('sha256');
  private readonly digest: Digest;

  constructor(
    private readonly columns: ResultColumn[],
    private readonly digits: number,
  ) {
    this.digest = {
      rows: 0,
      inOrder: '',
      inAnyOrder: 0,
      columns: columns.map(({ name, orgName }, at) => ({
        name: orgName && /^\w+$/.test(name) ? name : `#${at + 1}`,
        sum: 0,
      })),
      firstRow: undefined,
    };
  }

  add(row: (Buffer | null)[]): void {
    const { digest, columns } = this;
    const texts = columns.map(({ columnType = 0 }, at) =>
      canonical(row[at] ?? null, columnType, this.digits),
    );
    for (const [at, column] of digest.columns.entries())
      column.sum = (column.sum + crc32(texts[at] as string)) >>> 0;
    const hash = createHash('sha256').update(texts.join()).digest();
    this.inOrder.update(hash);
    digest.inAnyOrder = (digest.inAnyOrder + hash.readUIntLE(0, SUM_BYTES)) % 256 ** SUM_BYTES;
    digest.rows++;
    digest.firstRow ??= new Map(
      columns.map(({ name, columnType = 0, characterSet = 0 }, at) => [
        name.toLowerCase(),
        row[at] ? columnValue(Buffer.from(row[at]), columnType, characterSet) : null,
      ]),
    );
  }

  end(): Digest {
    return { ...this.digest, inOrder: this.inOrder.digest('hex') };
  }
}
