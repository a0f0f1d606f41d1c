import Table from 'cli-table3';
import { printable } from './format.ts';

const BORDERS = ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) =>
  ['', '-left', '-mid', '-right'].map((corner) => [side + corner, '']),
);

/** Columns two spaces apart, with no lines. Those from `figuresFrom` on are set to the right. */
export function textTable(head: string[], rows: string[][], figuresFrom = Infinity): string {
  const table = new Table({
    head,
    chars: { ...Object.fromEntries(BORDERS), middle: '  ' },
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0, compact: true },
    colAligns: head.map((_, column) => (column < figuresFrom ? 'left' : 'right')),
  });
  table.push(...rows.map((row) => row.map(printable)));
  return table.toString().replace(/ +$/gm, '');
}

export const WIDTH = 100;

/** Breaks a paragraph at spaces. Lines after the first are indented. */
export function wrap(text: string, indent = '  ', width = WIDTH): string {
  const lines = [''];
  for (const word of printable(text).split(' ')) {
    const line = lines.at(-1) ?? '';
    if (line && line.length + 1 + word.length > width) lines.push(indent + word);
    else lines[lines.length - 1] = line ? `${line} ${word}` : word;
  }
  return lines.join('\n');
}
