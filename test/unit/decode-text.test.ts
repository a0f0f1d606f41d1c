import { expect, it } from 'vitest';
import { decodeText } from '../../shared/base/input/decode-text.ts';

const decode = (...parts: (string | number[] | Buffer)[]) =>
  decodeText(Buffer.concat(parts.map((part) => Buffer.from(part as string))), 'f');
const ROWS = '1234,plain shop\n'.repeat(40_000);

it.each(['x', 'é', 'город,1', 'pässword', '“5 €” 東京 🐬', 'lost: \ufffd \ufffd', `${ROWS}1,Zürich`])(
  'reads UTF-8, and UTF-16 with its mark (%#)',
  (text) => {
    const wide = () => Buffer.from(`\ufeff${text}`, 'utf16le');
    expect(decode(text)).toBe(text);
    expect(decode(`\ufeff${text}`)).toBe(text);
    expect([decode(wide()), decode(wide().swap16())]).toEqual([text, text]);
  },
);

it.each([
  ['Windows-1252', ['name\nZ', [0xfc], 'rich'], 2],
  ['Windows-1252, far down', [ROWS, [0x93, 0x35, 0x80, 0x94]], 40_001],
  ['GBK', ['id,city\r1,Lyon\r2,', [0xb1, 0xb1, 0xbe, 0xa9]], 3],
  ['one stray byte in UTF-8', ['café # it', [0x92], 's'], 1],
  ['one stray byte after the mark of UTF-8', ['\ufeffa\nit', [0x92], 's'], 2],
  ['two encodings', ['café\r\nZ', [0xfc], 'rich\r\nS', [0xe3], 'o'], 2],
  ['UTF-16 with no mark', [Buffer.from('a: 1', 'utf16le')], 1],
  ['big-endian UTF-16 with no mark', [Buffer.from('a: é', 'utf16le').swap16()], 1],
  ['UTF-16 that is cut off', [Buffer.from('\ufeffa\nb', 'utf16le').subarray(0, -1)], 2],
  ['UTF-32', [[0xff, 0xfe, 0, 0, 0x61, 0, 0, 0]], 1],
])('refuses %s, and names the line', (_, parts, line) =>
  expect(() => decode(...parts)).toThrow(`f, line ${line}: this is not text in UTF-8. Save it as UTF-8.`),
);

it('refuses what is not text', () => {
  expect(() => decode([0x50, 0x4b, 3, 4, 0, 0])).toThrow(/not text/);
  expect(() => decode('name,city\nCorner', [0], ' Bakery,Lyon')).toThrow(/not text/);
});
