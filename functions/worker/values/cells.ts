// Values from a file.

import { type Generator, ROW_BREAK, VALUE_BREAK } from '../../../shared/workloads/plan.ts';
import type { Scope } from './scope.ts';
import { Exact, type Value } from './value.ts';

interface Change {
  at: number;
  make(scope: Scope): Value;
}

/** A new key is a number, NULL, or text that needs no escaping. */
const keyText = (key: Value): string => (typeof key === 'string' ? `'${key}'` : String(key ?? 'NULL'));

function rowsText(packed: string, changes: Change[], scope: Scope): string {
  const rows = packed.split(ROW_BREAK).map((row) => {
    const values = row.split(VALUE_BREAK);
    for (const { at, make } of changes) if (at < values.length) values[at] = keyText(make(scope));
    return `(${values.join(', ')})`;
  });
  return rows.join(', ');
}

export function cell(
  { column: { bytes, ends }, form }: Generator & { type: 'cell' },
  of: (scope: Scope) => number,
  changes: Change[],
): (scope: Scope) => Value {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return (scope) => {
    const row = of(scope);
    const text = buffer.toString('utf8', row && ends[row - 1], ends[row]);
    if (form === 'text') return text === '\\N' ? null : text;
    return new Exact(form === 'rows' ? rowsText(text, changes, scope) : text);
  };
}
