// The order in which a job's trials run.

import { groupBy } from '../base/group-by.ts';
import { type Cell, cellNamed, type JobPlan, loadKeyOf } from './job-plan.ts';
import { trialLimitOf } from './job-spec.ts';

export interface AddedTrial {
  cell: string;
  repeat: number;
}

export interface PlannedTrial {
  cell: Cell;
  /** From 0. */
  repeat: number;
}

/**
 * Cells that are compared run next to each other, and odd rounds run them backwards (A B, B A, A B), so
 * that drift hits all sides alike.
 */
export function roundOrder(cells: Cell[], repeat: number): Cell[] {
  const groups = groupBy(cells, loadKeyOf);
  return groups.flatMap((group) => (repeat % 2 ? group.toReversed() : group));
}

/** Every cell runs once a round. */
export function trialOrder(cells: Cell[], repeats: number): PlannedTrial[] {
  return Array.from({ length: repeats }, (_, repeat) =>
    roundOrder(cells, repeat).map((cell) => ({ cell, repeat })),
  ).flat();
}

/** The trials that run at once, in order. Those of paired cells always stand next to each other. */
export function atOnce(trials: PlannedTrial[]): [PlannedTrial, ...PlannedTrial[]][] {
  const runs: [PlannedTrial, ...PlannedTrial[]][] = [];
  for (const trial of trials) {
    const open = runs.at(-1);
    if (open && open.length < open[0].cell.pairing.sides) open.push(trial);
    else runs.push([trial]);
  }
  return runs;
}

const submittedCells = ({ spec, cells }: JobPlan): Cell[] =>
  spec.capacity ? cells.filter(({ rate }) => rate === null) : cells;

/** The trials that were planned, then those that the job has added. */
export function scheduleOf(plan: JobPlan, added: AddedTrial[]): PlannedTrial[] {
  return [
    ...trialOrder(submittedCells(plan), plan.spec.loadOnly ? 0 : plan.spec.repeats),
    ...added.map(({ cell, repeat }) => ({ cell: cellNamed(plan, cell), repeat })),
  ];
}

/** With all the repeats and capacity steps that the job may add. */
export const mostTrials = (plan: JobPlan): number => submittedCells(plan).length * trialLimitOf(plan.spec);
