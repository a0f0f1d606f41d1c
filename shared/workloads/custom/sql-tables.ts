import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { closed, oneOf, text, whole } from '../../input/fields.ts';
import type { TablePlan } from '../plan.ts';
import { keywordsOf, quoteName, tokenize } from '../sql-text.ts';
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

const isCode = (token: string): boolean => !/^(\s|\/\*|--|#)/.test(token);
const unquote = (token: string): string => token.replace(/^`(.*)`$/, '$1');

/** The mark goes into this statement, so it must make exactly this table, in this database, and anew. */
function checkedCreate(name: string, create: string): string {
  const tokens = tokenize(create.replace(/;\s*$/, ''));
  const opening = tokens.indexOf('(');
  const head = tokens.slice(0, opening).filter(isCode).map(unquote);
  const words = head.slice(0, -1).join(' ').toUpperCase();
  if (
    opening < 0 ||
    !['CREATE TABLE', 'CREATE TABLE IF NOT EXISTS'].includes(words) ||
    head.at(-1) !== name
  ) {
    throw invalid(`The create statement of table ${name} must begin "CREATE TABLE ${name} (".`);
  }
  let depth = 0;
  const body = tokens.slice(opening);
  const outside = body.filter((token) => (token === '(' ? depth++ : token === ')' ? --depth : depth) === 0);
  if (keywordsOf(outside.join(' ')).includes('COMMENT')) {
    throw invalid(
      `Table ${name} cannot have a COMMENT of its own, because dbswarm marks its tables there. Columns can.`,
    );
  }
  return `CREATE TABLE ${quoteName(name)} ${body.join('')}`;
}

/** The table that an INSERT or REPLACE writes to. */
function insertsInto(sql: string): string | undefined {
  const filler = /^(INSERT|REPLACE|INTO|IGNORE|LOW_PRIORITY|HIGH_PRIORITY|DELAYED)$/i;
  return tokenize(sql)
    .filter(isCode)
    .map(unquote)
    .find((token) => !filler.test(token));
}

/** A table is reset when its row count can change. Updates alone leave it, as they do sysbench's. */
function changesRowCount(name: string, statements: string[]): boolean {
  return statements.some((sql) => {
    const [verb = ''] = keywordsOf(sql);
    if (verb === 'INSERT' || verb === 'REPLACE') return insertsInto(sql) === name;
    // There is no seeing into a procedure.
    if (verb === 'CALL') return true;
    return ['DELETE', 'TRUNCATE'].includes(verb) && tokenize(sql).map(unquote).includes(name);
  });
}

export function toTables(
  inputs: z.output<typeof tablesInput>,
  statements: string[],
  files: CsvFiles,
): TablePlan[] {
  return Object.entries(inputs).map(([name, { create, rows, columns, reset }]) => {
    const isReset = reset === 'always' || (reset === 'auto' && changesRowCount(name, statements));
    return {
      name,
      create: checkedCreate(name, create),
      rows,
      draw: toVariables(columns, files),
      columns: Object.keys(columns),
      indexes: [],
      wear: isReset ? 'changes' : undefined,
    };
  });
}
