// Finds, before any load, the statements that would make a trial fail.

import { failed } from '../../../../shared/base/errors.ts';
import { verbOf } from '../../../../shared/base/sql/code.ts';
import { excerpt } from '../../../../shared/base/text/format.ts';
import type { Variant } from '../../../../shared/planning/factors.ts';
import type { Drawn } from '../../diff/examiner.ts';
import { compile } from '../../engine/program.ts';
import { STAND_IN } from '../../engine/survey.ts';
import { findColumn, isInsertId } from '../sql/capture.ts';
import { checkCaptures, surveyed } from '../sql/preflight.ts';
import type { Admin, Column } from './admin.ts';
import { DENIED, explainQueryError, type ServerError, withoutValues } from './explain.ts';
import { render, withPlaceholders } from './literals.ts';
import { setUpSession } from './postgres-driver.ts';

export const EXPLAINABLE = ['SELECT', 'TABLE', 'INSERT', 'UPDATE', 'DELETE', 'MERGE'];

/** Why the server would not run it, if it would not. It runs nothing, and throws for a capture that cannot work. */
export async function refusalOf(
  admin: Admin,
  { statement, values }: Drawn,
  where: string,
): Promise<ServerError | undefined> {
  const shape = withPlaceholders(statement);
  const describe = (sql: string): Promise<Column[] | ServerError> => admin.orRefusal(admin.describe(sql));
  // A value that only stands in for a captured one may be of the wrong type, and NULL has every type.
  const untyped = render(
    statement,
    values.map((value) => (value === STAND_IN ? null : value)),
  );
  let reply = await describe(statement.prepared ? shape : untyped);
  if ('code' in reply && !statement.prepared) reply = await describe(render(statement, values));
  // One value that does not fit is no fault of the statement.
  if ('code' in reply) return statement.prepared || !reply.code.startsWith('22') ? reply : undefined;
  const names = reply.map(({ name }) => name);
  const missing = statement.captures.find(({ column }) => findColumn(names, column) < 0);
  if (missing && (isInsertId(missing.column) || names.length === 0))
    throw failed(
      'sql_error',
      `"${excerpt(shape, 200)}" (${where}) has no column "${missing.column}" to capture. In PostgreSQL a write gives what its RETURNING names, as in RETURNING id.`,
    );
  checkCaptures(statement, reply, where);
  // Rights are checked when a plan starts.
  const plan = EXPLAINABLE.includes(verbOf(shape))
    ? await admin.orRefusal(admin.raw(`EXPLAIN ${untyped}`))
    : [];
  return 'code' in plan && plan.code === DENIED ? plan : undefined;
}

export async function checkStatements(admin: Admin, { plan, label }: Variant): Promise<void> {
  const program = compile(plan);
  await setUpSession(admin, program);
  for (const { where, ...drawn } of surveyed(program, label)) {
    const doing = `run "${excerpt(withPlaceholders(drawn.statement), 200)}" (${where})`;
    if (/^\s*COPY\b.*\bFROM\s+STDIN\b/is.test(drawn.statement.parts.join('')))
      throw failed(
        'sql_error',
        `Target ${admin.target.name} cannot ${doing}, since a step has no data to send. Use INSERT.`,
      );
    const error = await refusalOf(admin, drawn, where);
    if (error && program.hasSamples) error.message = withoutValues(error);
    if (error) throw explainQueryError(error, admin.target, doing);
  }
}
