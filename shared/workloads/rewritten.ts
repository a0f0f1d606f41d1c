import type { Plan, Routine } from './plan.ts';

/** The plan with a change made to each of its whole statements. */
export function rewritten<Own extends Plan>(plan: Own, change: (sql: string) => string): Own {
  const routines = (list: Routine[]): Routine[] =>
    list.map(({ name, create }) => ({ name, create: change(create) }));
  return {
    ...plan,
    session: plan.session?.map(change),
    ...(plan.procedures && { procedures: routines(plan.procedures) }),
    ...(plan.invariants && {
      invariants: plan.invariants.map(({ name, sql }) => ({ name, sql: change(sql) })),
    }),
    tables: plan.tables.map((table) => ({
      ...table,
      create: change(table.create),
      ...(table.triggers && { triggers: routines(table.triggers) }),
    })),
    operations: plan.operations.map((operation) => ({
      ...operation,
      steps: operation.steps.map((step) => {
        let sql: string[] | undefined;
        // On demand, since a worker runs one variant, and a dry run none.
        return {
          ...step,
          get sql() {
            sql ??= step.sql.map(change);
            return sql;
          },
        };
      }),
    })),
  };
}
