// Tuning a loaded table by hand is a fair use, but a result must say so.

import { codeOf, foldName, nameOf } from '../../../shared/base/sql/code.ts';
import { quoteName } from '../../../shared/base/sql/rename.ts';
import { tableReferences } from '../../../shared/base/sql/table-references.ts';
import { changesSince, type Part, partsOf, recordOf } from '../../../shared/base/sql/table-structure.ts';
import { excerpt } from '../../../shared/base/text/format.ts';
import type { TableChange } from '../../../shared/contract/result.ts';
import { type DatasetTable, type PlacedPlan, statementsOf } from '../../../shared/workloads/datasets.ts';
import type { Admin } from '../protocols/mysql/admin.ts';
import type { Inventory, Mark } from './mark.ts';

/** A comment holds 2,048 characters, and the rest of a mark takes under 250. */
const MAX_RECORD_LENGTH = 1750;
const MAX_CHANGES = 20;
const MAX_CHANGE_LENGTH = 160;
/** Names that a server makes up. */
const IMPLIED_NAMES = ['primary', 'functional_index', 'my_row_id'];

/** The session's modes decide how names are quoted, and whether options are shown at all. */
async function withPlainModes<Result>(admin: Admin, read: () => Promise<Result>): Promise<Result> {
  const isSet = await admin.tryQuery(
    "SET @dbswarm_modes = @@sql_mode, sql_mode = '', sql_quote_show_create = 1",
  );
  const result = await read();
  if (isSet) await admin.query('set up a session', 'SET sql_mode = @dbswarm_modes');
  return result;
}

async function readParts(admin: Admin, table: string): Promise<Part[] | undefined> {
  const [row] = (await admin.tryQuery(`SHOW CREATE TABLE ${quoteName(table)}`)) ?? [];
  return row?.['Create Table'] ? partsOf(String(row['Create Table'])) : undefined;
}

/** For a table's mark. Undefined where the server will not show it. */
export async function readStructure(admin: Admin, table: string): Promise<string | undefined> {
  const parts = await withPlainModes(admin, () => readParts(admin, table));
  return parts && recordOf(parts, MAX_RECORD_LENGTH);
}

/** An older mark has no structure, which leaves the names in the table's definition to go by. */
function changesFromDefinition({ create, columns, indexes }: DatasetTable, parts: Part[]): string[] {
  const code = codeOf(create);
  if (
    code.some(
      ({ key, depth }, at) => (key === 'SELECT' && !depth) || (key === 'LIKE' && code[at - 1]?.key === '('),
    )
  )
    return [];
  const known = new Set(
    [...IMPLIED_NAMES, ...code.map(nameOf), ...indexes.map(({ name }) => name)].map(foldName),
  );
  // Indexes without a name are called after their first column: c, then c_2.
  const isKnown = ({ kind, name, text }: Part): boolean => {
    const stem = foldName(name).replace(/_\d+$/, '');
    const isUnnamed =
      kind === 'i' &&
      known.has(stem) &&
      (IMPLIED_NAMES.includes(stem) || foldName(text).includes(`(${stem}`));
    return known.has(foldName(name)) || isUnnamed;
  };
  const missing = (kind: Part['kind'], names: string[]): string[] =>
    names.filter(
      (name) => !parts.some((part) => part.kind === kind && foldName(part.name) === foldName(name)),
    );
  return [
    ...parts
      .filter((part) => ['c', 'i'].includes(part.kind) && !isKnown(part))
      .map(({ text }) => `added ${text}`),
    ...missing('c', columns).map((name) => `dropped column ${name}`),
    ...missing(
      'i',
      indexes.map(({ name }) => name),
    ).map((name) => `dropped index ${name}`),
  ];
}

function changesOf(mark: Mark, parts: Part[], tables: DatasetTable[]): string[] {
  if (mark.structure) return changesSince(mark.structure, parts);
  const table = tables.find(({ definition }) => definition === mark.definition);
  return table ? changesFromDefinition(table, parts) : [];
}

/** How the marked tables that these plans declare or only use differ from what was loaded. */
export async function findTableChanges(
  admin: Admin,
  inventory: Inventory,
  plans: PlacedPlan[],
): Promise<TableChange[]> {
  const tables = plans.flatMap((plan) => plan.tables);
  const used = [...new Set(plans.flatMap(statementsOf))]
    .flatMap(tableReferences)
    .filter(({ database }) => !database || foldName(database) === foldName(admin.target.database));
  const names = new Set([...tables, ...used].map(({ name }) => name));
  const loaded = [...names].flatMap((table) => {
    const mark = inventory.find(table)?.mark;
    return mark && mark.state !== 'loading' && mark.state !== 'ledger' ? { table, mark } : [];
  });
  if (loaded.length === 0) return [];
  return withPlainModes(admin, async () => {
    const changes: TableChange[] = [];
    for (const { table, mark } of loaded) {
      const parts = await readParts(admin, table);
      for (const change of parts ? changesOf(mark, parts, tables) : [])
        changes.push({ table, change: excerpt(change, MAX_CHANGE_LENGTH) });
    }
    return changes;
  });
}

/** Shards repeat each other. Where there are too many, each table's first change comes before any second. */
export function fewChanges(changes: TableChange[]): TableChange[] {
  const distinct = [...new Map(changes.map((change) => [JSON.stringify(change), change])).values()];
  const isFirst = (change: TableChange): boolean =>
    distinct.find(({ table }) => table === change.table) === change;
  const kept = [...new Set([...distinct.filter(isFirst), ...distinct])].slice(0, MAX_CHANGES);
  return distinct.filter((change) => kept.includes(change));
}
