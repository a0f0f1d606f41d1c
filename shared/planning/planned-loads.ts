// The loads and resets that a job's trials call for, table by table, as the workers will find them.

import type { PlannedLoad } from '../contract/dry-run.ts';
import { factsOf } from '../contract/targets/protocols.ts';
import { type DatasetTable, rowsOf } from '../workloads/datasets.ts';
import type { Cell } from './job-plan.ts';
import { headingOf, type JobPlan } from './job-plan.ts';
import { variantName } from './option-labels.ts';
import type { PlannedTrial } from './trial-order.ts';
import { atOnce } from './trial-order.ts';

/** Reloading gives a more equal start than deleting does, and up to here it is about as quick. */
const MAX_ROWS_TO_RELOAD = 100_000;

/** Whether a table that has only grown is reset by deleting the added rows. */
export const mayTrim = ({ added, rows }: DatasetTable): boolean =>
  Boolean(added) && rows > MAX_ROWS_TO_RELOAD;

export function plannedLoads({ spec }: JobPlan, trials: PlannedTrial[]): PlannedLoad[] {
  const states = new Map<string, 'whole' | 'trim' | 'reload'>();
  // By database, since two targets may name the same one.
  const placeOf = ({ target }: Cell, { name }: DatasetTable): string =>
    [...factsOf(target).dataPlaces, name].join();

  const loadsFor = (cell: Cell, trial: number): PlannedLoad[] => {
    const { target, variant } = cell;
    if (!target.allowWrites || spec.dataset === 'existing') return [];
    const { tables } = variant.plan;
    const keyOf = (table: DatasetTable): string => placeOf(cell, table);
    const missing = tables.filter((table) => !states.has(keyOf(table)));
    const used = tables.filter((table) => (states.get(keyOf(table)) ?? 'whole') !== 'whole');
    const trimmed = used.filter((table) => states.get(keyOf(table)) === 'trim' && mayTrim(table));
    for (const table of tables) states.set(keyOf(table), 'whole');

    const loadOf = (loaded: DatasetTable[], isReset: boolean): PlannedLoad => ({
      target: target.name,
      workload: variant.label,
      variant: variantName(headingOf(cell)),
      tables: loaded.map(({ name }) => name),
      trimmedTables: isReset ? trimmed.map(({ name }) => name) : [],
      rows: rowsOf(loaded) * (1 + target.shards.length),
      trial: spec.loadOnly ? 0 : trial,
      isReset,
    });
    const reloaded = used.filter((table) => !trimmed.includes(table));
    return [
      ...(missing.length ? [loadOf(missing, false)] : []),
      ...(used.length ? [loadOf(reloaded, true)] : []),
    ];
  };

  let done = 0;
  return atOnce(trials).flatMap((sides) => {
    const loads = sides.flatMap(({ cell }) => loadsFor(cell, done));
    for (const { cell } of spec.loadOnly ? [] : sides)
      for (const table of cell.variant.plan.tables)
        if (table.resetPolicy) states.set(placeOf(cell, table), table.resetPolicy);
    done += sides.length;
    return loads;
  });
}
