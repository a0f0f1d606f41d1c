// Tuning a loaded table by hand is a fair use, but a result must say so.

import { foldName } from '../../../shared/base/sql/code.ts';
import { tableReferences } from '../../../shared/base/sql/table-references.ts';
import { excerpt } from '../../../shared/base/text/format.ts';
import type { TableChange } from '../../../shared/contract/result.ts';
import { type PlacedPlan, statementsOf } from '../../../shared/workloads/datasets.ts';
import type { Inventory, Tables } from './tables.ts';

const MAX_CHANGES = 20;
const MAX_CHANGE_LENGTH = 160;

/** How the marked tables that these plans declare or only use differ from what was loaded. */
export async function findTableChanges(
  db: Tables,
  inventory: Inventory,
  plans: PlacedPlan[],
): Promise<TableChange[]> {
  const tables = plans.flatMap((plan) => plan.tables);
  const used = [...new Set(plans.flatMap(statementsOf))]
    .flatMap(tableReferences)
    .filter(({ database }) => !database || foldName(database) === foldName(db.target.database));
  const names = new Set([...tables, ...used].map(({ name }) => name));
  const loaded = [...names].flatMap((table) => {
    const mark = inventory.find(table)?.mark;
    return mark && mark.state !== 'loading' && mark.state !== 'ledger' ? { table, mark } : [];
  });
  if (loaded.length === 0) return [];
  const changes = await db.changesTo(loaded, tables);
  return loaded.flatMap(({ table }, index) =>
    (changes[index] ?? []).map((change) => ({ table, change: excerpt(change, MAX_CHANGE_LENGTH) })),
  );
}

/** Shards repeat each other. Where there are too many, each table's first change comes before any second. */
export function fewChanges(changes: TableChange[]): TableChange[] {
  const distinct = [...new Map(changes.map((change) => [JSON.stringify(change), change])).values()];
  const isFirst = (change: TableChange): boolean =>
    distinct.find(({ table }) => table === change.table) === change;
  const kept = [...new Set([...distinct.filter(isFirst), ...distinct])].slice(0, MAX_CHANGES);
  return distinct.filter((change) => kept.includes(change));
}
