import { digest } from '../digest.ts';
import type { Plan, TablePlan } from './plan.ts';
import { renameIdentifiers } from './sql-text.ts';

export interface DatasetTable extends TablePlan {
  /** Names the table's structure and content. Equal definitions load equal rows, on any target. */
  definition: string;
}

export interface PlacedPlan extends Plan {
  tables: DatasetTable[];
}

const definitionOf = ({ create, rows, draw, columns, indexes }: TablePlan): string =>
  digest([create, rows, draw, columns, indexes]);

/**
 * Gives the plans of one job tables that can stand side by side. The first definition of a table keeps
 * its name and others get a suffix, so that switching between variants reloads nothing.
 */
export function placeTables(plans: Plan[], mayRename: boolean, _databases: string[] = []): PlacedPlan[] {
  const owners = new Map<string, string>();
  return plans.map((plan) => {
    const tables = plan.tables.map((table) => ({ ...table, definition: definitionOf(table) }));
    const renamed = new Map<string, string>();
    for (const { name, definition } of tables) {
      if (!owners.has(name)) owners.set(name, definition);
      if (mayRename && owners.get(name) !== definition) {
        renamed.set(name, `${name.slice(0, 55)}_${definition.slice(0, 8)}`);
      }
    }
    const placed = { ...plan, tables, restartsSequences: tables.some(({ wear }) => wear) };
    return renamed.size ? renameTables(placed, renamed) : placed;
  });
}

function renameTables(plan: PlacedPlan, names: Map<string, string>): PlacedPlan {
  const rename = (sql: string): string => renameIdentifiers(sql, names);
  return {
    ...plan,
    session: plan.session?.map(rename),
    tables: plan.tables.map((table) => ({
      ...table,
      name: rename(table.name),
      create: rename(table.create),
    })),
    operations: plan.operations.map((operation) => ({
      ...operation,
      steps: operation.steps.map((step) => ({ ...step, sql: step.sql.map(rename) })),
    })),
  };
}

export const rowsOf = (tables: TablePlan[]): number => tables.reduce((sum, table) => sum + table.rows, 0);

/** How many statements one connection prepares. */
export const statementCount = (plan: Plan): number =>
  new Set(
    plan.prepared
      ? plan.operations.flatMap(({ steps }) => steps.flatMap(({ sql, asText }) => (asText ? [] : sql)))
      : [],
  ).size;
