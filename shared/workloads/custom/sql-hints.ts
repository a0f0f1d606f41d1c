// What can be told from a workload's statements, where the server would take them and do something else than was meant.

import { codeOf, foldName, keyAt, verbOf } from '../../base/sql/code.ts';
import { statementsRunBy } from '../../base/sql/effects.ts';
import { tableReferences } from '../../base/sql/table-references.ts';
import { tokenize } from '../../base/sql/tokens.ts';
import type { Operation, Plan, PlanWarning } from '../plan.ts';

const statementsOf = ({ steps }: Operation): string[] => steps.flatMap(({ sql }) => sql);

/** `declared` are the names under vars. */
export function quotedVariables(operation: Operation, declared: string[]): PlanWarning[] {
  const names = new Set([
    ...declared,
    ...operation.steps.flatMap(({ capture = {} }) => Object.keys(capture)),
  ]);
  const quoted = statementsOf(operation)
    .flatMap(tokenize)
    .flatMap(({ kind, text }) =>
      kind === 'string' ? (text.match(/(?<![A-Za-z\d:]):[A-Za-z_]\w*/g) ?? []) : [],
    )
    .find((name) => names.has(name.slice(1)));
  if (!quoted) return [];
  const message = `In operation ${operation.name}, ${quoted} is inside quotes, so it is never bound and the server gets it as text. Take it out of them, as in CONCAT('%', ${quoted}, '%').`;
  return [{ code: 'unused_variable', message }];
}

/** Undefined where the statement does not set it. */
function autocommitIn(sql: string): boolean | undefined {
  const code = codeOf(sql);
  const at = code.findLastIndex(({ text }) => /^(@@(\w+\.)?|`)?autocommit`?$/i.test(text));
  if (keyAt(code, 0) !== 'SET' || at < 0) return undefined;
  return !/^['"]?(0|off|false)['"]?$/i.test(code[at + 2]?.text ?? '');
}

/** All but COMMIT do so in passing. A CALL may. */
const COMMITTING = ['COMMIT', 'CALL', 'EXECUTE', 'CREATE', 'ALTER', 'DROP', 'TRUNCATE', 'LOCK', 'UNLOCK'];
const BEGINNING = ['BEGIN', 'START'];

export function neverCommits({ session = [], operations, procedures }: Plan): PlanWarning[] {
  const sent = statementsRunBy(operations.flatMap(statementsOf), procedures);
  const isOff = session.map(autocommitIn).findLast((value) => value !== undefined) === false;
  if (!isOff && !sent.some((sql) => autocommitIn(sql) === false)) return [];
  const commits = sent.some(
    (sql) => [...COMMITTING, ...BEGINNING].includes(verbOf(sql)) || autocommitIn(sql),
  );
  if (commits || operations.every(({ readOnly }) => readOnly)) return [];
  const message =
    'Autocommit is off and no operation has a COMMIT, so nothing that the workload writes is committed, and its locks are held to the end. Add "transaction: true" or a COMMIT step.';
  return [{ code: 'never_commits', message }];
}

const shapesTable = (sql: string): boolean =>
  ['CREATE', 'ALTER'].includes(verbOf(sql)) &&
  codeOf(sql)
    .slice(1, 5)
    .some(({ key }) => key === 'TABLE');

/** A statement cannot be prepared before its table, column or handler is there, so those on one that a step makes go as text. */
export function withOwnTablesAsText(operations: Operation[], procedures: Plan['procedures']): Operation[] {
  const statements = operations.flatMap(statementsOf).filter((sql) => /CREATE|ALTER|CALL|HANDLER/i.test(sql));
  const made = new Set(
    statementsRunBy(statements, procedures)
      .filter(shapesTable)
      .map((sql) => foldName(tableReferences(sql)[0]?.name)),
  );
  const isHandler = (sql: string): boolean => verbOf(sql) === 'HANDLER';
  if (made.size === 0 && !statements.some(isHandler)) return operations;
  const usesOne = (sql: string): boolean =>
    isHandler(sql) || tableReferences(sql).some(({ name }) => made.has(foldName(name)));
  return operations.map((operation) => ({
    ...operation,
    steps: operation.steps.map((step) =>
      step.sql.some(usesOne) ? { ...step, asText: true, needsEarlierStep: true } : step,
    ),
  }));
}
