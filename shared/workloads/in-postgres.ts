// Built-in workloads are written once, in MySQL's words. This gives them PostgreSQL's, and never sees a user's SQL.

import { invalid } from '../base/errors.ts';
import { DIALECTS } from '../base/sql/dialects.ts';
import { INSERT_ID, type Plan, type PlanStep, type TablePlan } from './plan.ts';
import { rewritten } from './rewritten.ts';

const WORDS: [RegExp, string][] = [
  [/`/g, '"'],
  [/ ENGINE = \w+/, ''],
  [/\bINTEGER UNSIGNED\b/g, 'BIGINT'],
  [/\bBIGINT NOT NULL AUTO_INCREMENT\b/, 'BIGSERIAL'],
  [/\bINT(EGER)? NOT NULL AUTO_INCREMENT\b/, 'SERIAL'],
  [/\bTINYINT\b/g, 'SMALLINT'],
  [/\bDATETIME\b/g, 'TIMESTAMP'],
  [/^SET SESSION (TRANSACTION .*)/, DIALECTS.postgres.sessionIsolation('$1')],
  // A parameter that nothing else gives a type would be taken for text.
  [/\bCASE (:\w+) WHEN (?=\d)/g, 'CASE $1::integer WHEN '],
];

const INLINE_INDEX = /, KEY (\w+) \(([^)]+)\)/g;

/** An index's name is its schema's and not its table's, so `taken` holds those of the tables before. */
function withOwnIndexes(table: TablePlan, taken: Set<string>): TablePlan {
  const engine = / ENGINE = (\w+)/.exec(table.create)?.[1] ?? 'innodb';
  if (engine.toLowerCase() !== 'innodb')
    throw invalid(`PostgreSQL has no storage engine ${engine}. Leave mysqlStorageEngine out.`);
  const inline = [...table.create.matchAll(INLINE_INDEX)].map(([, name = '', columns = '']) => ({
    name,
    columns,
  }));
  const indexes = [...inline, ...table.indexes].map(({ name, columns }) => {
    const isFree = !inline.some((index) => index.name === name) && taken.size < taken.add(name).size;
    return { name: isFree ? name : `${table.name}_${name}`, columns };
  });
  return { ...table, create: table.create.replace(INLINE_INDEX, ''), indexes };
}

function returningId(step: PlanStep): PlanStep {
  if (step.sql[0]?.startsWith('LOCK TABLES'))
    throw invalid('PostgreSQL always has transactions. Leave mysqlEngineTrx out.');
  const [name] = Object.entries(step.capture ?? {}).find(([, column]) => column === INSERT_ID) ?? [];
  return name
    ? { ...step, sql: step.sql.map((sql) => `${sql} RETURNING id`), capture: { [name]: 'id' } }
    : step;
}

export function inPostgres(plan: Plan): Plan {
  const taken = new Set<string>();
  return rewritten(
    {
      ...plan,
      protocol: 'postgres',
      tables: plan.tables.map((table) => withOwnIndexes(table, taken)),
      operations: plan.operations.map((operation) => ({
        ...operation,
        steps: operation.steps.map(returningId),
      })),
    },
    (sql) => WORDS.reduce((text, [mysql, postgres]) => text.replace(mysql, postgres), sql),
  );
}
