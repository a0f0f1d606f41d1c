import * as z from 'zod';
import { invalid } from '../../base/errors.ts';
import { closed, listOf, text, toggle } from '../../base/input/fields.ts';
import { toMs } from '../../base/input/quantities.ts';
import { codeOf } from '../../base/sql/code.ts';
import { readInsert } from '../../base/sql/insert.ts';
import { tokenize } from '../../base/sql/tokens.ts';
import { excerpt } from '../../base/text/format.ts';
import { LIMITS } from '../../contract/limits.ts';
import { uploadId } from '../../contract/uploads.ts';
import {
  defineWorkload,
  type Generator,
  inTransaction,
  type Operation,
  type PlanStep,
  type Variables,
  variable,
} from '../plan.ts';
import { onlyReads, toTemplate } from '../sql-text.ts';
import { sbtestOptions } from '../sysbench/sbtest.ts';
import { CsvFiles, filesInput } from './csv-files.ts';
import {
  checkVariables,
  operationFields,
  operationsOf,
  thinkTime,
  toVariables,
  variableName,
  variablesInput,
} from './generator-input.ts';
import { tablesInput, toTables } from './sql-tables.ts';

const statement = text(500_000).transform((sql) => {
  const trimmed = sql.trim();
  return trimmed.endsWith(';') ? trimmed.slice(0, -1).trimEnd() : trimmed;
});

const stepInput = z
  .preprocess(
    (input) => (typeof input === 'string' ? { sql: input } : input),
    closed({ sql: statement, capture: z.record(variableName, text(256)).optional() }),
  )
  .meta({ takesText: true });

const operationInput = closed({
  ...operationFields,
  transaction: toggle.default(false),
  readOnly: toggle.optional(),
  values: text(500).optional(),
  steps: listOf(stepInput, 1000),
});
type OperationInput = z.output<typeof operationInput>;

const options = closed({
  query: statement.optional().describe('One statement, in place of operations'),
  operations: operationsOf(operationInput)
    .optional()
    .describe('Weighted operations of one or more statements, by name'),
  vars: variablesInput.optional().describe('Variables that every operation can use'),
  tables: tablesInput.optional().describe('Tables to create and fill, by name'),
  session: listOf(statement, 100).optional().describe('Statements to run once on each connection'),
  thinkTime: thinkTime.describe('A pause after each event'),
  dbPsMode: sbtestOptions.shape.dbPsMode,
  freshKeys: toggle.optional().describe("Give inserted rows new values for their tables' unique keys"),
  files: filesInput,
  uploads: listOf(uploadId, LIMITS.uploads)
    .optional()
    .describe('Uploads that hold its files. The CLI fills it in'),
});
type SqlOptions = z.output<typeof options>;

function checkStatement(sql: string, where: string): void {
  const tokens = tokenize(sql).map((token) => token.text);
  if (tokens.includes(';'))
    throw invalid(`${where} holds more than one statement. Make each a step of its own.`);
  if (tokens.includes('?'))
    throw invalid(`${where} has a "?". Name its value, as in ":id", and declare that under vars.`);
}

/** One row of the file gives every variable that is neither declared nor captured. */
function fileVariables(file: string, input: OperationInput, declared: string[]): Variables {
  const known = new Set(declared);
  const row = `values in ${file}`;
  const cells: Variables = {};
  for (const { sql, capture = {} } of input.steps) {
    const rows = readInsert(codeOf(sql))?.rowsVariable;
    for (const column of toTemplate(sql).names.filter((name) => !known.has(name)))
      cells[column] ??= {
        type: 'fileCell',
        of: variable(row),
        file,
        column,
        form: column === rows ? 'rows' : 'sql',
      };
    for (const name of Object.keys(capture)) known.add(name);
  }
  const choice: Generator = { type: 'fileRow', file, uploads: [], order: { type: 'uniform' } };
  return Object.keys(cells).length ? { [row]: choice, ...cells } : {};
}

function toOperation(name: string, input: OperationInput, shared: SqlOptions, files: CsvFiles): Operation {
  const templates = input.steps.map(({ sql }) => toTemplate(sql));
  // A shared sequence moves on only for operations that use it.
  const usedShared = Object.entries(shared.vars ?? {}).filter(([variable]) =>
    templates.some(({ names }) => names.includes(variable)),
  );
  const known = Object.keys({ ...shared.vars, ...input.vars });
  const sampled = input.values ? fileVariables(input.values, input, known) : {};
  known.push(...Object.keys(sampled));
  const steps = input.steps.map(({ sql, capture }, index): PlanStep => {
    const where = `Operation ${name}, statement ${index + 1} ("${excerpt(sql)}")`;
    checkStatement(sql, where);
    checkVariables(templates[index]?.names ?? [], known, where);
    known.push(...Object.keys(capture ?? {}));
    return {
      sql: [sql],
      capture,
      draw: index
        ? undefined
        : { ...toVariables({ ...Object.fromEntries(usedShared), ...input.vars }, files), ...sampled },
      // A list of any length cannot be a parameter.
      ...(input.values && { asText: true }),
    };
  });
  return {
    name,
    weight: input.weight,
    steps: input.transaction ? inTransaction(steps) : steps,
    readOnly: input.readOnly ?? input.steps.every(({ sql }) => onlyReads(sql)),
    thinkMs: toMs(input.thinkTime ?? shared.thinkTime ?? '0s'),
  };
}

export const sqlWorkload = defineWorkload({
  name: 'sql',
  summary: 'Your own statements, on your own or generated tables',
  options,
  hasCustomSql: true,
  plan(shared) {
    const { query, session = [] } = shared;
    if ((query === undefined) === (shared.operations === undefined))
      throw invalid('The sql workload takes either query or operations.');
    const inputs: Record<string, OperationInput> = shared.operations ?? {
      query: { weight: 1, transaction: false, steps: [{ sql: query ?? '' }] },
    };
    const files = new CsvFiles(shared.files, shared.uploads);
    const hasValues = Object.values(inputs).some(({ values }) => values);
    const operations = Object.entries(inputs)
      .map(([name, input]) => toOperation(name, input, shared, files))
      .filter(({ weight }) => weight > 0);
    for (const sql of session) {
      checkStatement(sql, `The session statement "${excerpt(sql)}"`);
      checkVariables(
        toTemplate(sql).names,
        [],
        `The session statement "${excerpt(sql)}", which can have none,`,
      );
    }
    const writes = operations
      .filter(({ readOnly }) => !readOnly)
      .flatMap(({ steps }) => steps.flatMap(({ sql }) => sql));
    return {
      protocol: 'mysql',
      tables: toTables(shared.tables ?? {}, writes, files),
      operations,
      session,
      prepared: shared.dbPsMode === 'auto',
      freshKeys: shared.freshKeys,
      ...(hasValues && { hasSamples: true, unsetModes: ['NO_BACKSLASH_ESCAPES'] }),
      ...((hasValues || shared.uploads) && { files: { inline: shared.files ?? {}, uploads: files.uploads } }),
    };
  },
});
