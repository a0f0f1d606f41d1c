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

it.each(['é', 'pässword', 'Århus, Tromsø, São Paulo', `${ROWS}1,Zürich`])(
  'reads the accents of Windows-1252 (%#)',
  (text) => expect(decode(Buffer.from(text, 'latin1'))).toBe(text),
);

it('reads the signs that Windows-1252 adds to Latin-1', () =>
  expect(decode([0x93, 0x35, 0x80, 0x94, 0x20, 0x96, 0x20, 0x9c])).toBe('“5€” – œ'));

it('keeps the accents of UTF-8 beside a stray byte', () =>
  expect(decode('café # it', [0x92], 's')).toBe('café # it\ufffds'));

it('names the line where two encodings mix', () =>
  expect(() => decode('café\r\nZ', [0xfc], 'rich\r\nS', [0xe3], 'o')).toThrow(
    /f, line 2: .*Save it as UTF-8/,
  ));

it('reads UTF-16 with no mark', () => {
  const wide = () => Buffer.from('a: é', 'utf16le');
  expect([decode(wide()), decode(wide().swap16())]).toEqual(['a: é', 'a: é']);
});

it('refuses what is not text', () => {
  expect(() => decode([0x50, 0x4b, 3, 4, 0, 0])).toThrow(/not text/);
  expect(() => decode('name,city\nCorner', [0], ' Bakery,Lyon')).toThrow(/not text/);
});
