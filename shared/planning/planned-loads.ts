// The loads and resets that a job's trials call for, table by table, as the workers will find them.

import type { PlannedLoad } from '../contract/dry-run.ts';
import { factsOf } from '../contract/targets/protocols.ts';
import { type DatasetTable, rowsOf } from '../workloads/datasets.ts';
import { headingOf, type JobPlan } from './job-plan.ts';
import { variantName } from './option-labels.ts';
import type { PlannedTrial } from './pairing.ts';

/** Reloading gives a more equal start than deleting does, and up to here it is about as quick. */
const MAX_ROWS_TO_RELOAD = 100_000;

/** Whether a table that has only grown is reset by deleting the added rows. */
export const mayTrim = ({ added, rows }: DatasetTable): boolean =>
  Boolean(added) && rows > MAX_ROWS_TO_RELOAD;

export function plannedLoads({ spec }: JobPlan, trials: PlannedTrial[]): PlannedLoad[] {
  const states = new Map<string, 'whole' | 'trim' | 'reload'>();
  return trials.flatMap(({ cell }, trial) => {
    const { target, variant } = cell;
    if (!target.allowWrites || spec.dataset === 'existing') return [];
    const { tables } = variant.plan;
    // By database, since two targets may name the same one.
    const keyOf = ({ name }: DatasetTable): string => [...factsOf(target).dataPlaces, name].join();
    const missing = tables.filter((table) => !states.has(keyOf(table)));
    const used = tables.filter((table) => (states.get(keyOf(table)) ?? 'whole') !== 'whole');
    const trimmed = used.filter((table) => states.get(keyOf(table)) === 'trim' && mayTrim(table));
    for (const table of tables) states.set(keyOf(table), (!spec.loadOnly && table.resetPolicy) || 'whole');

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
  });
}
