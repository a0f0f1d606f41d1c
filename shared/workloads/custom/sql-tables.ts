import * as z from 'zod';
import { invalid } from '../../base/errors.ts';
import { closed, oneOf, text, whole } from '../../base/input/fields.ts';
import { foldName, nameOf } from '../../base/sql/code.ts';
import { cascadingParents, readCreateTable } from '../../base/sql/create-table.ts';
import { rowChanges } from '../../base/sql/effects.ts';
import { quoteName } from '../../base/sql/rename.ts';
import type { TablePlan } from '../plan.ts';
import type { CsvFiles } from './csv-files.ts';
import { generatorInput, toVariables } from './generator-input.ts';

const tableInput = closed({
  create: text(100_000),
  rows: whole(0, 10_000_000_000).default(0),
  columns: z.record(z.string().min(1).max(64), generatorInput).default({}),
  reset: oneOf(['auto', 'always', 'never']).default('auto'),
});

export const tablesInput = z.record(
  z.string().regex(/^[A-Za-z_]\w{0,63}$/, 'must be letters, digits and underscores.'),
  tableInput,
);

/** The mark goes into this statement, so it must make exactly this table, in this database, and anew. */
function checkedCreate(name: string, create: string): string {
  const sql = create.replace(/;\s*$/, '');
  const { head, tail, listStart } = readCreateTable(sql);
  const words = head
    .slice(0, -1)
    .map(({ key }) => key)
    .join(' ');
  if (
    listStart === undefined ||
    !['CREATE TABLE', 'CREATE TABLE IF NOT EXISTS'].includes(words) ||
    nameOf(head.at(-1)) !== name
  ) {
    throw invalid(`The create statement of table ${name} must begin "CREATE TABLE ${name} (".`);
  }
  if (tail.some(({ key, depth }) => key === 'COMMENT' && depth === 0)) {
    throw invalid(
      `Table ${name} cannot have a COMMENT of its own, because dbswarm marks its tables there. Columns can.`,
    );
  }
  return `CREATE TABLE ${quoteName(name)} ${sql.slice(listStart)}`;
}

/** A table is reset when its row count can change. Updates alone leave it, as they do sysbench's. */
function changedTables(inputs: z.output<typeof tablesInput>, statements: string[]): Set<string> {
  const changes = rowChanges(statements);
  if (!changes) return new Set(Object.keys(inputs).map(foldName));
  const children = Object.entries(inputs).map(([name, { create }]) => ({
    name: foldName(name),
    parents: cascadingParents(create).map(foldName),
  }));
  const shrinking = new Set(changes.filter(({ deletes }) => deletes).map(({ name }) => foldName(name)));
  // The loop also visits what it adds.
  for (const parent of shrinking)
    for (const { name, parents } of children) if (parents.includes(parent)) shrinking.add(name);
  return new Set([...shrinking, ...changes.map(({ name }) => foldName(name))]);
}

export function toTables(
  inputs: z.output<typeof tablesInput>,
  statements: string[],
  files: CsvFiles,
): TablePlan[] {
  const changed = changedTables(inputs, statements);
  return Object.entries(inputs).map(([name, { create, rows, columns, reset }]) => {
    const isReset = reset === 'always' || (reset === 'auto' && changed.has(foldName(name)));
    return {
      name,
      create: checkedCreate(name, create),
      rows,
      draw: toVariables(columns, files),
      columns: Object.keys(columns),
      indexes: [],
      resetPolicy: isReset ? 'reload' : undefined,
    };
  });
}
