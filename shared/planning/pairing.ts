// Which of a job's cells are compared with each other, and the order in which their trials run.

import { groupBy } from '../base/group-by.ts';
import type { Comparison } from '../contract/findings.ts';
import type { JobSpec } from '../contract/job.ts';
import type { CellHeading } from '../contract/result.ts';
import type { FactorName } from './factors.ts';
import { ALL_FACTORS, allBut, COMPARED_FACTORS, FACTORS, keyBy, LOAD_FACTORS } from './factors.ts';
import { type Cell, cellNamed, headingOf, type JobPlan } from './job-plan.ts';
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
  const groups = groupBy(cells, (cell) => cell.variant.entry + keyBy(headingOf(cell), LOAD_FACTORS));
  return groups.flatMap((group) => (repeat % 2 ? group.toReversed() : group));
}

/** Every cell runs once a round. */
export function trialOrder(cells: Cell[], repeats: number): PlannedTrial[] {
  return Array.from({ length: repeats }, (_, repeat) =>
    roundOrder(cells, repeat).map((cell) => ({ cell, repeat })),
  ).flat();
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

export interface CellPair<Cell> {
  factor: FactorName;
  differsIn: Exclude<Comparison['differsIn'], 'job'>;
  cell: Cell;
  reference: Cell;
}

/** Cells that differ in one thing only. They come in report order, where a factor's first level comes first. */
export function pairsWithin<Cell extends CellHeading>(cells: Cell[]): CellPair<Cell>[] {
  const firsts = new Map<string, Cell>();
  return cells.flatMap((cell) =>
    ALL_FACTORS.flatMap((factor) => {
      const { comparedAs: differsIn, partsOf, keyOf } = FACTORS[factor];
      if (!differsIn) return [];
      return (partsOf?.(cell) ?? [undefined]).flatMap((part) => {
        const key = JSON.stringify([factor, part, part && keyOf(cell, part)]) + keyBy(cell, allBut(factor));
        const reference = firsts.get(key);
        if (!reference) firsts.set(key, cell);
        return reference ? [{ factor, differsIn, cell, reference }] : [];
      });
    }),
  );
}

/** The pairs that "baseline" means: stored jobs if the job names any, else the first target, else the first value. */
export function gatedPairs<Some extends Pick<Comparison, 'differsIn'>>(spec: JobSpec, pairs: Some[]): Some[] {
  const varies = (name: FactorName): boolean =>
    spec.workloads.some((entry) => FACTORS[name].countIn(spec, entry) > 1);
  const [factor = 'target'] = COMPARED_FACTORS.filter(varies);
  const kind = spec.baseline ? 'job' : FACTORS[factor].comparedAs;
  return pairs.filter(({ differsIn }) => differsIn === kind);
}
