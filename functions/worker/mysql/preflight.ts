// Finds, before any load, what would make a trial fail.
import { failed } from '../../../shared/errors.ts';
import type { Cell, Variant } from '../../../shared/jobs/job-plan.ts';
import type { ServerLimits } from '../../../shared/targets/server-info.ts';
import { excerpt, formatCount } from '../../../shared/text/format.ts';
import { statementCount } from '../../../shared/workloads/datasets.ts';
import { compile, drawStep } from '../engine/program.ts';
import { createScope } from '../values/generators.ts';
import { Random } from '../values/random.ts';
import type { Admin } from './admin.ts';
import { DENIED, type DriverError, explainQueryError, isServerError } from './explain.ts';
import { render, withPlaceholders } from './literals.ts';

/** Bad syntax, and an unknown column, table, database or routine. */
const MISTAKES = [1064, 1054, 1146, 1049, 1305, 1136];

export function checkRoom({ target, connections, variant }: Cell, limits: ServerLimits): void {
  const inUse = limits.connectionsInUse ?? 0;
  const needs = `this job needs ${formatCount(connections + 1)} (${formatCount(connections)} and one to watch)`;
  if (limits.maxConnections !== null && connections + 1 + inUse > limits.maxConnections) {
    throw failed(
      'too_many_connections',
      `Target ${target.name} allows ${formatCount(limits.maxConnections)} connections and ${formatCount(inUse)} are in use; ${needs}. Lower connections, or raise max_connections.`,
    );
  }
  if (limits.maxUserConnections !== null && connections + 1 > limits.maxUserConnections) {
    throw failed(
      'too_many_connections',
      `Target ${target.name} allows user ${target.user} ${formatCount(limits.maxUserConnections)} connections; ${needs}. Lower connections, or raise max_user_connections.`,
    );
  }
  const each = variant.plan.prepared ? statementCount(variant.plan) : 0;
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

/** Has the server prepare every statement, which checks its syntax, names and rights and runs nothing. */
export async function vetStatements(admin: Admin, { plan, label }: Variant): Promise<void> {
  const scope = createScope(new Random('preflight'), 0, 1);
  const vetted = new Set<number>();
  for (const operation of compile(plan).operations) {
    for (const step of operation.steps) {
      drawStep(step, scope);
      for (const statement of step.statements.filter(({ index }) => !vetted.has(index))) {
        vetted.add(statement.index);
        const shape = withPlaceholders(statement);
        try {
          (
            await admin.prepare(
              statement.prepared ? shape : render(statement, scope.values, admin.hasBackslashEscapes),
            )
          ).close();
        } catch (thrown) {
          const error = thrown as DriverError;
          // Text is often chosen because the target cannot prepare, which is then no fault.
          if (!statement.prepared && isServerError(error) && ![...MISTAKES, ...DENIED].includes(error.errno))
            continue;
          throw explainQueryError(
            error,
            admin.target,
            `run "${excerpt(shape)}" (${label}, operation ${operation.name})`,
          );
        }
      }
    }
  }
}
