// How a schema differs from what it was before a setup's statements.

import { codeOf, foldName, keyAt, nameOf, verbOf } from '../../../shared/base/sql/code.ts';
import { partsIn } from '../../../shared/base/sql/table-structure.ts';
import type { Schema } from '../../../shared/store/way-back-store.ts';

/** Whether such a statement has taken effect shows in the schema. */
export const isDdl = (sql: string): boolean => ['ALTER', 'CREATE', 'DROP', 'RENAME'].includes(verbOf(sql));

/** By what it is, such as "index k2 of table orders", a hash of each thing in the schema. */
function hashesOf(schema: Schema): Map<string, { name: string; hash: string }> {
  const entry = (what: string, of: string, hash: string) =>
    [what + of, { name: foldName(what.replace(/^\S+ /, '')), hash }] as const;
  return new Map(
    Object.entries(schema).flatMap(([object, record]) => {
      const parts = partsIn(record).map(([part, hash]) => entry(part, ` of ${object}`, hash));
      return [entry(object, '', parts.length ? '' : record), ...parts];
    }),
  );
}

export function schemaChanges(before: Schema, now: Schema): string[] {
  const [was, is] = [hashesOf(before), hashesOf(now)];
  return [...new Set([...was.keys(), ...is.keys()])].flatMap((what) => {
    if (was.get(what)?.hash === is.get(what)?.hash) return [];
    return `${what} is ${was.has(what) ? (is.has(what) ? 'changed' : 'gone') : 'new'}`;
  });
}

const KINDS = [
  'INDEX',
  'KEY',
  'COLUMN',
  'TABLE',
  'VIEW',
  'TRIGGER',
  'FUNCTION',
  'PROCEDURE',
  'FOREIGN',
  'CONSTRAINT',
  'CHECK',
  'IF',
  'EXISTS',
];

/** As when `apply` failed because the user has an index of that name, which `revert` would then take away. */
export function dropsOriginal(sql: string, before: Schema, now: Schema): boolean {
  const code = codeOf(sql);
  const [was, is] = [hashesOf(before), hashesOf(now)];
  return code.some(({ key }, at) => {
    if (key !== 'DROP') return false;
    while (KINDS.includes(keyAt(code, ++at)));
    const same = [...is].filter(([, { name }]) => name === foldName(nameOf(code[at])));
    return same.length > 0 && same.every(([what, { hash }]) => was.get(what)?.hash === hash);
  });
}
