import { invalid } from '../errors.ts';

const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** The UTF-16 that a byte order mark names. `start` is the first bytes, in hex. */
export const markedUtf16 = (start: string): string | undefined => BYTE_ORDER_MARKS[start.slice(0, 4)];

/** What a byte order mark says, or else UTF-8. A guess cannot tell GBK from Windows-1252. Line ends become `\n`. */
export function decodeText(bytes: Buffer, subject: string): string {
  const encoding = markedUtf16(bytes.toString('hex', 0, 2));
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    // UTF-16 with no mark has NULs. A DOS end-of-file mark may follow the last line.
    if (!text.includes('\0')) return text.replace(/\r\n?/g, '\n').replace(/\cZ\s*$/, '');
  } catch {
    // The error does not say where.
  }
  const [before = ''] = new TextDecoder(encoding).decode(bytes).split(/[\0\ufffd]/, 1);
  const line = before.split(/\r\n?|\n/).length;
  throw invalid(`${subject}, line ${line}: this is not text in UTF-8. Save it as UTF-8.`);
}
