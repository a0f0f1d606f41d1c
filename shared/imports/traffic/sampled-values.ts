// From an operation's samples to its statements, with a variable for each value, and a table of those.
// No value stays in a statement: every report repeats those, and a value that never changes may be a live key.

import { isUtf8 } from 'node:buffer';
import { digest } from '../../base/digest.ts';
import { codeOf } from '../../base/sql/code.ts';
import { rowsAt } from '../../base/sql/insert.ts';
import { contentOf, isPlainLiteral, joined, literalEnd, plainText } from '../../base/sql/literals.ts';
import type { Token } from '../../base/sql/tokens.ts';
import type { SampledOperation } from './operation-samples.ts';
import type { Query } from './queries.ts';

/** Two values that agree in every sample, and take this many forms, are one value. */
const TWINS_FROM = 3;
interface Column {
  name: string;
  cells: string[];
}

export const decoded = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** A file of text cannot hold a binary string as it is. */
function writtenText(token: Token): string {
  const text = plainText(token);
  const bytes = Buffer.from(text, 'latin1');
  return token.kind !== 'string' || (isUtf8(bytes) && !bytes.includes('\ufffd'))
    ? bytes.toString()
    : `X'${Buffer.from(contentOf(text), 'latin1').toString('hex')}'`;
}

const written = (tokens: Token[]): string => joined(tokens, writtenText);

export const identifier = (text: string): string =>
  decoded(text)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/\W+/g, '_')
    .replace(/^_+|_+$/g, '');

export function unusedName(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted}_${number}`;
  taken.add(name);
  return name;
}

/** A column for each of an insert's, if it always has one row, and any expressions in it hold no value and never change. */
function ownColumns(cells: string[], names: string[]): (string | Column)[] | undefined {
  const columns: (string | Column)[] = [];
  for (const [sample, cell] of cells.entries()) {
    const [row = [], another] = rowsAt(codeOf(cell), 0);
    if (another || (sample > 0 && row.length !== columns.length)) return undefined;
    for (const [at, tokens] of row.entries()) {
      const isValue = tokens.length > 0 && literalEnd(tokens, 0) === tokens.length;
      if (!isValue && tokens.some((_, index) => literalEnd(tokens, index) > index)) return undefined;
      const text = written(tokens);
      columns[at] ??= isValue ? { name: names[at] ?? `column_${at + 1}`, cells: [] } : text;
      const column = columns[at];
      if (typeof column === 'string' ? column !== text : !isValue) return undefined;
      if (typeof column !== 'string') column.cells.push(text);
    }
  }
  return ['(', ...columns.flatMap((column, at) => (at ? [', ', column] : [column])), ')'];
}

function piecesOf({ name, columns }: Query['slots'][number], cells: string[]): (string | Column)[] {
  const whole = (): Column => ({
    name,
    cells: cells.map((cell) => (isPlainLiteral(cell) ? cell : written(codeOf(cell)))),
  });
  return (columns && ownColumns(cells, columns)) ?? [whole()];
}

export interface SampledValues {
  steps: string[];
  /** SQL literals, by variable. */
  columns: Column[];
}

export function sampledValues({ queries, samples }: SampledOperation): SampledValues {
  const rows = samples.map((sample): string[] => JSON.parse(sample));
  const columns: Column[] = [];
  const [taken, twins] = [new Set<string>(), new Map<string, string>()];
  const textOf = (piece: string | Column): string => {
    if (typeof piece === 'string') return piece;
    const { cells } = piece;
    const forms = new Set(cells).size;
    const wanted = identifier(piece.name)
      .replace(/^(?![a-z])/, 'value_')
      .replace(/_$/, '')
      .slice(0, 58);
    const key = digest([forms >= TWINS_FROM || wanted, cells], 32);
    if (!twins.has(key)) {
      const name = unusedName(wanted, taken);
      twins.set(key, name);
      columns.push({ name, cells });
    }
    return `:${twins.get(key)}`;
  };
  let index = 0;
  const steps = queries.map(({ parts, slots }) => {
    const values = slots.map((slot) => {
      const at = index++;
      const cells = rows.map((row) => row[at] as string);
      return piecesOf(slot, cells).map(textOf).join('');
    });
    // In a slice such as tags[1:2], a colon and a variable would read as a cast.
    return parts
      .map((part, at) => decoded(part) + (part.endsWith(':') ? ' ' : '') + (values[at] ?? ''))
      .join('');
  });
  return { steps, columns };
}
