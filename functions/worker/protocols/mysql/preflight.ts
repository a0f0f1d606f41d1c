// Finds, before any load, what would make a trial fail.

import { failed } from '../../../../shared/base/errors.ts';
import { suggest } from '../../../../shared/base/input/suggest.ts';
import { excerpt, formatCount } from '../../../../shared/base/text/format.ts';
import type { MysqlTarget, ServerLimits } from '../../../../shared/contract/targets/target.ts';
import type { Variant } from '../../../../shared/planning/factors.ts';
import { isPinned, isPooled } from '../../../../shared/planning/pinning.ts';
import { INSERT_ID } from '../../../../shared/workloads/plan.ts';
import { compile, type Statement } from '../../engine/program.ts';
import { captureRow, STAND_IN, surveyStep } from '../../engine/survey.ts';
import { Random } from '../../values/random.ts';
import { createScope } from '../../values/scope.ts';
import type { Value } from '../../values/value.ts';
import type { Admin, PreparedStatement } from './admin.ts';
import { findColumn, isInsertId } from './capture.ts';
import {
  CANNOT_PREPARE,
  DENIED,
  type DriverError,
  explainQueryError,
  isServerError,
  MISTAKES,
  withoutValues,
} from './explain.ts';
import { render, withPlaceholders } from './literals.ts';
import { setUpSession } from './mysql-driver.ts';

/** `connections` are those that this one server gets. */
export function checkRoom(
  target: MysqlTarget,
  variant: Variant,
  connections: number,
  limits: ServerLimits,
): void {
  const pins = isPinned({ target, variant });
  // The limits are those of the server behind the proxy.
  if (isPooled(target) && !pins) return;
  const unpin = pins
    ? ' Prepared statements pin each to a server connection, unless dbPsMode is disable.'
    : '';
  const inUse = limits.connectionsInUse ?? 0;
  const needs = `this job needs ${formatCount(connections)}`;
  if (limits.maxConnections !== null && connections + inUse > limits.maxConnections) {
    throw failed(
      'too_many_connections',
      `Target ${target.name} allows ${formatCount(limits.maxConnections)} connections and ${formatCount(inUse)} are in use; ${needs}. Lower connections, or raise max_connections.${unpin || ' If it is a proxy that pools connections, register it with --pooled.'}`,
    );
  }
  if (limits.maxUserConnections !== null && connections > limits.maxUserConnections) {
    throw failed(
      'too_many_connections',
      `Target ${target.name} allows user ${target.user} ${formatCount(limits.maxUserConnections)} connections; ${needs}. Lower connections, or raise max_user_connections.${unpin}`,
    );
  }
  const each = variant.plan.preparedCount;
  const prepared = limits.preparedStatementsInUse ?? 0;
  if (
    each &&
    limits.maxPreparedStatements !== null &&
    connections * each + prepared > limits.maxPreparedStatements
  ) {
    throw failed(
      'too_many_statements',
      `Target ${target.name} allows ${formatCount(limits.maxPreparedStatements)} prepared statements and ${formatCount(prepared)} are in use; ${variant.label} needs ${formatCount(connections)} connections x ${each} = ${formatCount(connections * each)}. Lower connections, raise max_prepared_stmt_count, or set dbPsMode to disable.`,
    );
  }
}

async function checkStatement(
  admin: Admin,
  statement: Statement,
  values: Value[],
  where: string,
  hasSamples: boolean,
): Promise<void> {
  const shape = withPlaceholders(statement);
  let prepared: PreparedStatement;
  try {
    prepared = await admin.prepare(
      statement.prepared ? shape : render(statement, values, admin.hasBackslashEscapes),
    );
  } catch (thrown) {
    const error = thrown as DriverError;
    // Text is often chosen because the target cannot prepare, which is then no fault.
    if (!statement.prepared && isServerError(error) && ![...MISTAKES, ...DENIED].includes(error.errno))
      return;
    if (error.errno === CANNOT_PREPARE) return;
    if (hasSamples) error.message = withoutValues(error);
    throw explainQueryError(error, admin.target, `run "${excerpt(shape, 200)}" (${where})`, admin.modes);
  }
  prepared.close();
  checkCaptures(statement, prepared, where);
}

export function checkCaptures(statement: Statement, prepared: PreparedStatement, where: string): void {
  // A procedure's columns are not known until it runs.
  const names = prepared.columns.map(({ name }) => name);
  const missing = statement.captures.find(
    ({ column }) => findColumn(names, column) < 0 && !isInsertId(column),
  );
  if (missing && (names.length || statement.isWrite)) {
    const advice = names.length
      ? suggest(missing.column, names)
      : `It returns no rows, so only ${INSERT_ID} can be captured.`;
    throw failed(
      'sql_error',
      `"${excerpt(withPlaceholders(statement), 200)}" (${where}) has no column "${missing.column}" to capture. ${advice}`,
    );
  }
}

/** Has the server prepare every statement, which checks its syntax, names and rights and runs none of them. */
export async function checkStatements(admin: Admin, { plan, label }: Variant): Promise<void> {
  const program = compile(plan);
  await setUpSession(admin, program);
  const scope = createScope(new Random('preflight'));
  const checked = new Set<Statement>();
  for (const operation of program.operations) {
    for (const step of operation.steps) {
      const drawn = surveyStep(step, scope);
      if (!drawn) continue;
      for (const statement of step.statements.filter((candidate) => !checked.has(candidate))) {
        checked.add(statement);
        await checkStatement(
          admin,
          statement,
          // A variable that only a condition sets is still NULL, which LIMIT does not take.
          scope.values.map((value) => value ?? STAND_IN),
          `${label}, operation ${operation.name}`,
          program.hasSamples,
        );
      }
      captureRow(drawn, scope, () => STAND_IN);
    }
  }
}
