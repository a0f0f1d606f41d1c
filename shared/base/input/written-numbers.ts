// As a JavaScript number, the commit 1234e56, the version 8.0 or the price 1.50 would lose its spelling.
// So it becomes text, which schemas read numbers from. What an HTTP request sends must stay a number, though,
// and there it becomes "{{1.50}}", which also survives JSON, the store and a printed job file.
import type { Path } from './fields.ts';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

export class WrittenNumber {
  constructor(readonly source: string) {}
}

/** The number in "{{1.50}}". */
export function markedNumber(text: unknown): string | undefined {
  const inside = typeof text === 'string' ? /^\{\{(.*)\}\}$/.exec(text)?.[1] : undefined;
  return inside !== undefined && JSON_NUMBER.test(inside) ? inside : undefined;
}

/** `path` starts at an option of the http workload, or of one of its requests. */
function isSent([option, ...below]: Path): boolean {
  if (option === 'requests') return below[1] !== 'requests' && isSent(below.slice(1));
  if (option === 'vars') return below[1] === 'choice' || below[1] === 'value';
  // A body that is only a number is text already.
  return option === 'body' && below.length > 0;
}

/** `path` starts in an item of `workloads`. */
function isSentInEntry([section, option = '', ...below]: Path): boolean {
  const name = String(option).replace(/^--/, '');
  if (section === 'vary') return isSent([name, ...below.slice(typeof below[0] === 'number' ? 1 : 0)]);
  return section === 'with' && isSent([name, ...below]);
}

export const isHttpEntry = (entry: unknown): boolean =>
  String((entry as { use?: unknown } | null)?.use).trim() === 'http';

/** Turns each WrittenNumber into text. `inEntry` is the value's path in an http workload's entry, if it is in one. */
export function spellNumbers(value: unknown, inEntry?: Path, path: Path = []): unknown {
  if (value instanceof WrittenNumber) {
    const isMarked = inEntry && isSentInEntry(inEntry) && JSON_NUMBER.test(value.source);
    return isMarked ? `{{${value.source}}}` : value.source;
  }
  const isEntry = path[0] === 'workloads' && path.length <= 2 && isHttpEntry(value);
  const from = inEntry ?? (isEntry ? [] : undefined);
  const spell = (item: unknown, step: string | number): unknown =>
    spellNumbers(item, from && [...from, step], [...path, step]);
  if (Array.isArray(value)) return value.map(spell);
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, spell(item, key)]));
}
