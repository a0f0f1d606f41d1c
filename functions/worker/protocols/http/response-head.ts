// Reads what a response's head says of its framing. Only the three fields that bear on it become strings.

const SPACE = 0x20;
const TAB = 0x09;
const ZERO = 0x30;
const COLON = 0x3a;
export const PROTOCOL = 'HTTP/1.';

/** Unless `fold` is 0, `word` is in lower case and the bytes in any. */
function hasAt(bytes: Buffer, at: number, to: number, word: string, fold = 0x20): boolean {
  if (at + word.length > to) return false;
  for (let index = 0; index < word.length; index++)
    if (((bytes[at + index] as number) | fold) !== word.charCodeAt(index)) return false;
  return true;
}

export const CLOSE_OPTION = /(^|,)\s*close\s*(,|$)/i;
const KEEP_ALIVE_OPTION = /(^|,)\s*keep-alive\s*(,|$)/i;
/** A proxy may have repeated it. */
const LENGTH = /^,\s*(\d{1,15})\s*(?:,\s*\1\s*)*$/;
const ENDS_IN_CHUNKED = /,\s*chunked[\s,]*$/i;

const FIELDS = ['content-length', 'transfer-encoding', 'connection'];
const [CONTENT_LENGTH, TRANSFER_ENCODING, CONNECTION] = [0, 1, 2];

const isBlank = (byte: number | undefined): boolean => byte === SPACE || byte === TAB;

/** Takes lines with no white space at their end. */
export class ResponseHead {
  status = 0;
  keepsAlive = true;
  /** -1 if it gives none, and NaN if it cannot be read. */
  length = -1;
  encoding: 'none' | 'chunked' | 'other' = 'none';

  private isHttp10 = false;
  /** Of `FIELDS`, with a comma before the value of each line. */
  private readonly values = ['', '', ''];
  /** Which of them the last line had, or -1. */
  private field = -1;

  /** False unless it is a status line. */
  begin(bytes: Buffer, from: number, to: number): boolean {
    const digit = (offset: number): number => {
      const value = (bytes[from + offset] as number) - ZERO;
      return value >= 0 && value <= 9 ? value : Number.NaN;
    };
    const isHttp1 = hasAt(bytes, from, to, PROTOCOL, 0) && digit(7) >= 0 && bytes[from + 8] === SPACE;
    const isWhole = to === from + 12 || (to > from + 12 && bytes[from + 12] === SPACE);
    this.status = isHttp1 && isWhole ? 100 * digit(9) + 10 * digit(10) + digit(11) : -1;
    this.isHttp10 = digit(7) === 0;
    this.values.fill('');
    this.field = -1;
    return this.status >= 100;
  }

  header(bytes: Buffer, from: number, to: number): void {
    // A folded line goes on with the one before.
    if (isBlank(bytes[from])) {
      if (this.field >= 0) this.values[this.field] += bytes.toString('latin1', from, to);
      return;
    }
    this.field = -1;
    for (let field = 0; field < FIELDS.length; field++) {
      const name = FIELDS[field] as string;
      if (!hasAt(bytes, from, to, name)) continue;
      let at = from + name.length;
      while (at < to && isBlank(bytes[at])) at++;
      if (at === to || bytes[at] !== COLON) return;
      this.values[field] += `,${bytes.toString('latin1', at + 1, to)}`;
      this.field = field;
    }
  }

  end(): void {
    const length = this.values[CONTENT_LENGTH] as string;
    const codings = this.values[TRANSFER_ENCODING] as string;
    const options = this.values[CONNECTION] as string;
    this.length = length ? Number(LENGTH.exec(length)?.[1]) : -1;
    this.encoding = codings ? (ENDS_IN_CHUNKED.test(codings) ? 'chunked' : 'other') : 'none';
    this.keepsAlive =
      !CLOSE_OPTION.test(options) && (!this.isHttp10 || (KEEP_ALIVE_OPTION.test(options) && !codings));
  }
}
