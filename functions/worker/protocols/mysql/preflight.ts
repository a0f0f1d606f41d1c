// Finds, before any load, what would make a trial fail.

import { excerpt } from '../../../../shared/base/text/format.ts';
import type { Variant } from '../../../../shared/planning/factors.ts';
import { compile, type Statement } from '../../engine/program.ts';
import type { Value } from '../../values/value.ts';
import { checkCaptures, surveyed } from '../sql/preflight.ts';
import type { Admin, PreparedStatement } from './admin.ts';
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
  checkCaptures(statement, prepared.columns, where);
}

/** Has the server prepare every statement, which checks its syntax, names and rights and runs none of them. */
export async function checkStatements(admin: Admin, { plan, label }: Variant): Promise<void> {
  const program = compile(plan);
  await setUpSession(admin, program);
  for (const { statement, values, where } of surveyed(program, label))
    await checkStatement(admin, statement, values, where, program.hasSamples);
}
