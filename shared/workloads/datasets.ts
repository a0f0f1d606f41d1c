import { digest } from '../base/digest.ts';
import { foldName, nameOf } from '../base/sql/code.ts';
import { constraintNames } from '../base/sql/create-table.ts';
import { rowChanges } from '../base/sql/effects.ts';
import { renameTables, replaceNames } from '../base/sql/rename.ts';
import type { TableReference } from '../base/sql/scope.ts';
import { tableReferences } from '../base/sql/table-references.ts';
import type { Plan, TablePlan } from './plan.ts';

export interface DatasetTable extends TablePlan {
  /** Names the table's structure and content. Equal definitions load equal rows, on any target. */
  definition: string;
}

export interface PlacedPlan extends Plan {
  tables: DatasetTable[];
}

const definitionOf = ({ create, rows, draw, columns, indexes }: TablePlan): string =>
  digest([create, rows, draw, columns, indexes]);

type FindTable = (reference: TableReference) => DatasetTable | undefined;

/** Finds which of a plan's tables a statement means. One in another database is none of them. */
export function tableFinder<Table extends { name: string }>(tables: Table[], databases: string[]) {
  const exact = new Map(tables.map((table) => [table.name, table]));
  const folded = new Map(tables.map((table) => [foldName(table.name), table]));
  return ({ name, database }: TableReference): Table | undefined =>
    database === undefined || databases.map(foldName).includes(foldName(database))
      ? (exact.get(name) ?? folded.get(foldName(name)))
      : undefined;
}

export const statementsOf = (plan: Plan): string[] =>
  plan.operations.flatMap(({ steps }) => steps.flatMap(({ sql }) => sql));

function restartsSequences(plan: PlacedPlan, find: FindTable): boolean {
  if (!plan.tables.some(({ resetPolicy }) => resetPolicy)) return false;
  return (
    rowChanges(statementsOf(plan))?.every((change) => !change.inserts || find(change)?.resetPolicy) ?? false
  );
}

/**
 * For each table, itself and those that it cannot be shared without: the ones that its foreign keys point at and,
 * if it is reset, the ones that point at it, since its deletes would reach another variant's rows.
 */
function linkedTables(tables: DatasetTable[], find: FindTable): DatasetTable[][] {
  const links = new Map(tables.map((table) => [table, [] as DatasetTable[]]));
  for (const table of tables) {
    for (const parent of tableReferences(table.create).flatMap((reference) => find(reference) ?? [])) {
      links.get(table)?.push(parent);
      if (parent.resetPolicy) links.get(parent)?.push(table);
    }
  }
  return tables.map((table) => {
    const reached = new Set([table]);
    for (const member of reached) for (const next of links.get(member) ?? []) reached.add(next);
    return [...reached];
  });
}

const suffixed = (name: string, definition: string): string =>
  `${name.slice(0, 55)}_${definition.slice(0, 8)}`;

/** `owners` holds what each name was first taken for. */
function withOwnTables(plan: PlacedPlan, find: FindTable, owners: Map<string, string>): PlacedPlan {
  const groups = linkedTables(plan.tables, find);
  const identityOf = (group: DatasetTable[] = []): string => group.map(({ definition }) => definition).join();
  const copied = new Set(
    plan.tables.filter(({ name }, index) => {
      if (!owners.has(name)) owners.set(name, identityOf(groups[index]));
      return owners.get(name) !== identityOf(groups[index]);
    }),
  );
  if (copied.size === 0) return plan;
  const placed = new Map(
    plan.tables.map((table, index) => {
      const others = groups[index]
        ?.slice(1)
        .filter((other) => copied.has(other))
        .map(({ name }) => name);
      // A foreign key that points at a copy makes it another table.
      const definition = others?.length ? digest([identityOf(groups[index]), others]) : table.definition;
      return [
        table,
        { ...table, definition, name: copied.has(table) ? suffixed(table.name, definition) : table.name },
      ];
    }),
  );
  const rename = (sql: string): string =>
    renameTables(sql, (reference) => {
      const table = find(reference);
      return table && copied.has(table) ? placed.get(table)?.name : undefined;
    });
  return {
    ...plan,
    session: plan.session?.map(rename),
    tables: [...placed].map(([original, table]) => {
      const constraints = copied.has(original) ? constraintNames(table.create) : [];
      const create = replaceNames(
        table.create,
        constraints.map((token) => [token, suffixed(nameOf(token) ?? '', digest([table.name, token.text]))]),
      );
      return { ...table, create: rename(create) };
    }),
    operations: plan.operations.map((operation) => ({
      ...operation,
      steps: operation.steps.map((step) => ({ ...step, sql: step.sql.map(rename) })),
    })),
  };
}

/**
 * Gives the plans of one job tables that can stand side by side. The first definition of a table keeps
 * its name and others get a suffix, so that switching between variants reloads nothing.
 * `databases` are those of the job's targets.
 */
export function placeTables(plans: Plan[], mayRename: boolean, databases: string[] = []): PlacedPlan[] {
  const defined = plans.map((plan) => ({
    ...plan,
    tables: plan.tables.map((table) => ({ ...table, definition: definitionOf(table) })),
  }));
  const tables = defined.flatMap((plan) => plan.tables);
  const definitions = new Map(tables.map(({ name, definition }) => [name, definition]));
  const hasClash = mayRename && tables.some(({ name, definition }) => definitions.get(name) !== definition);
  const owners = new Map<string, string>();
  return defined.map((plan) => {
    const find = tableFinder(plan.tables, databases);
    const placed = hasClash ? withOwnTables(plan, find, owners) : plan;
    return { ...placed, restartsSequences: restartsSequences(plan, find) };
  });
}

export const rowsOf = (tables: TablePlan[]): number => tables.reduce((sum, table) => sum + table.rows, 0);

/** How many statements one connection prepares. */
export const statementCount = (plan: Plan): number =>
  new Set(
    plan.prepared
      ? plan.operations.flatMap(({ steps }) => steps.flatMap(({ sql, asText }) => (asText ? [] : sql)))
      : [],
  ).size;
