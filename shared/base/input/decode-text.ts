import { isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { invalid } from '../errors.ts';

/** UTF-16, UTF-8 or Windows-1252, with or without a byte order mark. Line ends become `\n`. */
export function decodeText(bytes: Buffer, subject: string): string {
  // Statistical detectors misread short files, and take UTF-8 with one stray byte for Latin-1.
  const isWide = /^(fffe|feff|00|..00)/.test(bytes.toString('hex', 0, 2));
  const isSound = isWide || isUtf8(bytes);
  const isUnicode = isSound || /[^\p{ASCII}\ufffd]/u.test(bytes.toString());
  const text = iconv.decode(bytes, isWide ? 'utf-16' : isUnicode ? 'utf-8' : 'windows-1252');
  if (text.includes('\0')) throw invalid(`${subject} is not text.`);
  const [before = '', ...damaged] = text.split('\ufffd', 3);
  if (!isSound && damaged.length > 1) {
    const line = before.split(/\r\n?|\n/).length;
    throw invalid(`${subject}, line ${line}: the encoding is mixed or unknown. Save it as UTF-8.`);
  }
  // A DOS end-of-file mark may follow the last line.
  return text.replace(/\r\n?/g, '\n').replace(/\cZ\s*$/, '');
}
