// A statement as the server's parser gets it: no spaces or comments, and parentheses paired.
import { type Token, tokenize } from './tokens.ts';

export interface Code extends Token {
  /** A symbol, or a word in upper case. Empty for all else, and for a word in a dotted name. */
  key: string;
  /** How many parentheses it is inside. A parenthesis is outside itself. */
  depth: number;
  /** The index of the next token, which for "(" is the one after its ")". */
  next: number;
}

const IGNORED = new Set(['space', 'comment', 'hint', 'version']);

export function codeOf(sql: string | Token[]): Code[] {
  const tokens = (typeof sql === 'string' ? tokenize(sql) : sql).filter(({ kind }) => !IGNORED.has(kind));
  const open: Code[] = [];
  return tokens.map(({ kind, text, start }, index) => {
    const opening = text === ')' ? open.pop() : undefined;
    if (opening) opening.next = index + 1;
    const isKeyword = kind === 'word' && tokens[index - 1]?.text !== '.' && tokens[index + 1]?.text !== '.';
    const key = isKeyword || kind === 'symbol' ? text.toUpperCase() : '';
    const code = {
      kind,
      text,
      start,
      key,
      depth: open.length,
      next: text === '(' ? tokens.length : index + 1,
    };
    if (text === '(') open.push(code);
    return code;
  });
}

export const keyAt = (code: Code[], index: number): string => code[index]?.key ?? '';

/** Whether these keys stand at `index`, one after another. */
export const hasKeys = (code: Code[], index: number, ...keys: string[]): boolean =>
  keys.every((key, offset) => keyAt(code, index + offset) === key);

/** The index of the first of `keys` from `from` on, outside any parentheses that open there. Else the length. */
export function findKey(code: Code[], from: number, keys: string[]): number {
  let index = from;
  while (index < code.length && !keys.includes(keyAt(code, index))) index = code[index]?.next ?? code.length;
  return index;
}

/** What a token names, without its quotes. */
export function nameOf(token: Token | undefined): string | undefined {
  if (token?.kind === 'word') return token.text;
  const quote = token?.text[0];
  return quote === '`' || quote === '"'
    ? token?.text.slice(1, -1).replaceAll(quote + quote, quote)
    : undefined;
}

/** The index after the common table expressions of the WITH at `index`, and their names. */
export function readWith(code: Code[], index: number): { names: string[]; end: number } {
  const names: string[] = [];
  let at = keyAt(code, index + 1) === 'RECURSIVE' ? index + 1 : index;
  do {
    const as = keyAt(code, at + 2) === '(' ? (code[at + 2]?.next ?? 0) : at + 2;
    if (!hasKeys(code, as, 'AS', '(')) return { names, end: at + 1 };
    names.push(nameOf(code[at + 1]) ?? '');
    at = code[as + 1]?.next ?? code.length;
    if (keyAt(code, at) === 'CYCLE') at = findKey(code, at, ['RESTRICT']) + 1;
  } while (keyAt(code, at) === ',');
  return { names, end: at };
}

/** Where the word stands that says what the statement does. */
export function verbIndex(code: Code[], from = 0): number {
  for (let index = from; ; ) {
    if (keyAt(code, index) === '(') index++;
    else if (keyAt(code, index) === 'WITH') index = readWith(code, index).end;
    else if (hasKeys(code, index, 'SET', 'STATEMENT')) index = findKey(code, index, ['FOR']) + 1;
    else return index;
  }
}

/** In upper case. It sees through comments, parentheses, WITH and SET STATEMENT ... FOR. */
export function verbOf(sql: string): string {
  const code = codeOf(sql);
  return keyAt(code, verbIndex(code));
}
