import { printable } from '../shared/base/text/format.ts';

/** Results go to stdout. */
export const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** JSON escapes only some control characters, and a terminal acts on the others too. */
export const printJson = (value: unknown): void =>
  print(JSON.stringify(value, null, 2).split('\n').map(printable).join('\n'));

/** Everything else goes to stderr. */
export const note = (text: string): void => void process.stderr.write(`${printable(text)}\n`);
