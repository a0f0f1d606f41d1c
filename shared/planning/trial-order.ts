// The order in which a job's trials run.

import { groupBy } from '../base/group-by.ts';
import type { JobSpec } from '../contract/job.ts';
import { type Cell, cellNamed, type JobPlan, loadKeyOf } from './job-plan.ts';
import { trialLimitOf } from './job-spec.ts';
import { setupCountOf, setupsOf } from './setups.ts';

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
 * that drift hits all sides alike. A setup that is costly to change to does all of its loads at one go.
 */
export function roundOrder(cells: Cell[], repeat: number): Cell[] {
  const inTurn = <Item>(items: Item[]): Item[] => (repeat % 2 ? items.toReversed() : items);
  const byState = (group: Cell[]): Cell[] => groupBy(group, ({ serverState }) => serverState).flat();
  return inTurn(groupBy(cells, ({ costlyState }) => costlyState)).flatMap((own) =>
    groupBy(own, loadKeyOf).map(byState).flatMap(inTurn),
  );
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

/** The trials that were planned, then those that the job has added. `dropped` gives the round from which a cell sits out. */
export function scheduleOf(
  plan: JobPlan,
  added: AddedTrial[],
  dropped: Record<string, number> = {},
): PlannedTrial[] {
  const planned = trialOrder(submittedCells(plan), plan.spec.loadOnly ? 0 : plan.spec.repeats);
  return [
    ...planned.filter(({ cell, repeat }) => repeat < (dropped[cell.id] ?? Infinity)),
    ...added.map(({ cell, repeat }) => ({ cell: cellNamed(plan, cell), repeat })),
  ];
}

/** Whether the best setup is chosen from several, and so has to prove itself again. */
export const isContest = ({ spec }: Pick<JobPlan, 'spec'>): boolean =>
  setupCountOf(spec) > 2 && !spec.capacity;

/** In sequence, four rounds let each side go first as often, and give the interval three degrees of freedom. */
export const confirmingRounds = ({ repeats }: JobSpec, isPaired: boolean): number =>
  Math.max(repeats, isPaired ? 2 : 4);

/** The most that confirming the winners can take. Which setups they are is not known, so the second stands for them. */
export function confirmingTrials(plan: JobPlan): PlannedTrial[] {
  if (!isContest(plan)) return [];
  const finalists = setupsOf(plan.spec)
    .slice(0, 2)
    .map(({ name }) => name);
  const chosen = new Set(
    plan.cells.flatMap(({ setup, pairing }) => (finalists.includes(setup?.name ?? '') ? pairing.cells : [])),
  );
  return trialOrder(
    plan.cells.filter(({ id }) => chosen.has(id)),
    confirmingRounds(plan.spec, false),
  );
}

/** With all the repeats and capacity steps that the job may add. */
export const mostTrials = (plan: JobPlan): number =>
  submittedCells(plan).length * trialLimitOf(plan.spec) + confirmingTrials(plan).length;
