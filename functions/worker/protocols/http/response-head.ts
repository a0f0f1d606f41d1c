// Reads what a response's head says of its framing. It works on the bytes, and makes no strings.

const SPACE = 0x20;
const TAB = 0x09;
const ZERO = 0x30;
const MAX_LENGTH_DIGITS = 15;
export const PROTOCOL = 'HTTP/1.';

/** Unless `fold` is 0, `word` is in lower case and the bytes in any. */
function hasAt(bytes: Buffer, at: number, to: number, word: string, fold = 0x20): boolean {
  if (at + word.length > to) return false;
  for (let index = 0; index < word.length; index++)
    if (((bytes[at + index] as number) | fold) !== word.charCodeAt(index)) return false;
  return true;
}

function hasAnywhere(bytes: Buffer, from: number, to: number, word: string): boolean {
  for (let at = from; at < to; at++) if (hasAt(bytes, at, to, word)) return true;
  return false;
}

/** -1 unless it is all digits. */
function decimalOf(bytes: Buffer, from: number, to: number): number {
  let value = from < to && to - from <= MAX_LENGTH_DIGITS ? 0 : -1;
  for (let at = from; at < to && value >= 0; at++) {
    const digit = (bytes[at] as number) - ZERO;
    value = digit >= 0 && digit <= 9 ? 10 * value + digit : -1;
  }
  return value;
}

/** Takes lines with no white space at their end. Its methods give false for one that cannot be read. */
export class ResponseHead {
  status = 0;
  keepsAlive = true;
  /** -1 if it gives none. */
  length = -1;
  encoding: 'none' | 'chunked' | 'other' = 'none';

  begin(bytes: Buffer, from: number, to: number): boolean {
    const minor = (bytes[from + 7] as number) - ZERO;
    const isHttp1 =
      hasAt(bytes, from, to, PROTOCOL, 0) && (minor === 0 || minor === 1) && bytes[from + 8] === SPACE;
    const isWhole = to === from + 12 || (to > from + 12 && bytes[from + 12] === SPACE);
    this.status = isHttp1 && isWhole ? decimalOf(bytes, from + 9, from + 12) : -1;
    this.keepsAlive = minor === 1;
    this.length = -1;
    this.encoding = 'none';
    return this.status >= 100;
  }

  header(bytes: Buffer, from: number, to: number): boolean {
    if (hasAt(bytes, from, to, 'content-length:')) {
      let at = from + 'content-length:'.length;
      while (bytes[at] === SPACE || bytes[at] === TAB) at++;
      const before = this.length;
      this.length = decimalOf(bytes, at, to);
      return this.length >= 0 && (before < 0 || before === this.length);
    }
    if (hasAt(bytes, from, to, 'transfer-encoding:'))
      this.encoding = hasAt(bytes, to - 'chunked'.length, to, 'chunked') ? 'chunked' : 'other';
    else if (hasAt(bytes, from, to, 'connection:')) {
      const at = from + 'connection:'.length;
      this.keepsAlive =
        hasAnywhere(bytes, at, to, 'keep-alive') || (this.keepsAlive && !hasAnywhere(bytes, at, to, 'close'));
    }
    return true;
  }
}
