import type * as z from 'zod';
import { invalid } from '../../base/errors.ts';
import { closed, listOf, toggle } from '../../base/input/fields.ts';
import { DIALECTS } from '../../base/sql/dialects.ts';
import { excerpt } from '../../base/text/format.ts';
import { notComparedInput } from '../../contract/differences.ts';
import { LIMITS } from '../../contract/limits.ts';
import { uploadId } from '../../contract/uploads.ts';
import type { Setting } from '../plan.ts';
import { defineWorkload, type Plan } from '../plan.ts';
import { mayOnlyRead } from '../sql-text.ts';
import { sbtestOptions } from '../sysbench/sbtest.ts';
import { CsvFiles, filesInput } from './csv-files.ts';
import { operationsOf, thinkTime } from './generator-input.ts';
import { Place } from './place.ts';
import { invariantsInput, sharesInput, toInvariants, toShares } from './sql-checks.ts';
import { neverCommits, quotedVariables, withOwnTablesAsText } from './sql-hints.ts';
import {
  isolationClause,
  isolationInput,
  type OperationInput,
  operationInput,
  toOperation,
} from './sql-operation.ts';
import { routinesInput, toRoutines } from './sql-routines.ts';
import { statementInput, withoutVariables } from './sql-statement.ts';
import { tablesInput, toTables } from './sql-tables.ts';
import { sqlVariablesInput } from './sql-variables.ts';

export const sqlOptions = closed({
  query: statementInput.optional().describe('One statement, in place of operations'),
  operations: operationsOf(operationInput)
    .optional()
    .describe('Weighted operations of one or more statements, by name'),
  vars: sqlVariablesInput.optional().describe('Variables that every operation can use'),
  tables: tablesInput.optional().describe('Tables to create and fill, by name'),
  procedures: routinesInput.optional().describe('Stored procedures to create with the tables'),
  session: listOf(statementInput, 100).optional().describe('Statements to run once on each connection'),
  isolation: isolationInput.optional().describe("The isolation level. Default: the server's"),
  invariants: invariantsInput.optional().describe('Queries that must find no rows after each trial, by name'),
  shares: sharesInput.optional().describe('Ratios of counters and operations, with their bands, by name'),
  thinkTime: thinkTime.describe('A pause after each event'),
  dbPsMode: sbtestOptions.shape.dbPsMode,
  readOnly: toggle
    .optional()
    .describe('Make the sessions read-only, and leave out any operation that calls a routine that may write'),
  notCompared: listOf(notComparedInput, LIMITS.operations + 20)
    .optional()
    .describe("What the workload lacks of its log, for a diff's coverage. capture fills it in"),
  freshKeys: toggle.optional().describe("Give inserted rows new values for their tables' unique keys"),
  files: filesInput,
  uploads: listOf(uploadId, LIMITS.uploads)
    .optional()
    .describe('Uploads that hold its files. The CLI fills it in'),
});

export function sqlPlan(
  options: z.output<typeof sqlOptions>,
  { dialect }: Pick<Setting, 'dialect'> = { dialect: 'mysql' },
): Plan {
  const { query, isolation } = options;
  if ((query === undefined) === (options.operations === undefined))
    throw invalid('The sql workload takes either query or operations.');
  const inputs: Record<string, OperationInput> = options.operations ?? {
    query: { weight: 1, transaction: false, steps: [{ sql: query ?? '' }] },
  };
  const files = new CsvFiles(options.files, options.uploads);
  const hasValues = Object.values(inputs).some(({ values }) => values);
  const procedures = toRoutines(
    options.procedures ?? [],
    (index) => new Place(`Procedure ${index + 1}`, ['procedures', index]),
    dialect,
  );
  const written = Object.entries(inputs).map(([name, input]) =>
    toOperation(
      name,
      options.readOnly ? { ...input, readOnly: true } : input,
      { ...options, dialect },
      files,
      new Place(`Operation ${name}`, query === undefined ? ['operations', name] : ['query']),
    ),
  );
  const operations = withOwnTablesAsText(
    written.filter(({ weight }) => weight > 0),
    procedures,
  );
  const session = (options.session ?? []).map((sql, index) =>
    withoutVariables(sql, new Place('The session statement', ['session', index]), dialect),
  );
  const sent = options.readOnly ? operations.flatMap(({ steps }) => steps.flatMap(({ sql }) => sql)) : [];
  const writing = options.readOnly && [...session, ...sent].find((sql) => !mayOnlyRead(sql));
  if (writing) throw invalid(`The workload is read-only, and "${excerpt(writing)}" may write, or end that.`);
  const writes = operations
    .filter(({ readOnly }) => !readOnly)
    .flatMap(({ steps }) => steps.flatMap(({ sql }) => sql));
  const plan: Plan = {
    protocol: dialect,
    tables: toTables(options.tables ?? {}, writes, procedures, files, dialect),
    operations,
    session: isolation
      ? [DIALECTS[dialect].sessionIsolation(isolationClause(isolation)), ...session]
      : session,
    prepared: options.dbPsMode === 'auto',
    freshKeys: options.freshKeys,
    readOnly: options.readOnly,
    notCompared: options.notCompared,
    ...(procedures.length > 0 && { procedures }),
    ...(options.invariants && { invariants: toInvariants(options.invariants, dialect) }),
    ...(hasValues && { hasSamples: true, unsetModes: ['NO_BACKSLASH_ESCAPES'] }),
    ...((hasValues || options.uploads) && { files: { inline: options.files ?? {}, uploads: files.uploads } }),
  };
  const warnings = [
    ...operations
      .flatMap((operation) =>
        quotedVariables(operation, Object.keys({ ...options.vars, ...inputs[operation.name]?.vars })),
      )
      .slice(0, 1),
    ...neverCommits(plan),
  ];
  return {
    ...plan,
    ...(options.shares && { shares: toShares(options.shares, plan) }),
    ...(warnings.length > 0 && { warnings }),
  };
}

export const sqlWorkload = defineWorkload({
  name: 'sql',
  summary: 'Your own statements, on your own or generated tables',
  options: sqlOptions,
  hasCustomSql: true,
  plan: sqlPlan,
});
