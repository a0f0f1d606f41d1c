import type { Cell } from './job-plan.ts';

export interface PlannedTrial {
  cell: Cell;
  /** From 0. */
  repeat: number;
}

/**
 * Every cell runs once a round. Cells that are compared run next to each other, and odd rounds run
 * them backwards (A B, B A, A B), so that drift hits all sides alike. More repeats only add to the end.
 */
export function trialOrder(cells: Cell[], repeats: number): PlannedTrial[] {
  const groups = new Map<string, Cell[]>();
  for (const cell of cells) {
    const key = `${cell.variant.entry}/${cell.connections}/${cell.rate}`;
    groups.set(key, [...(groups.get(key) ?? []), cell]);
  }
  return Array.from({ length: repeats }, (_, repeat) =>
    [...groups.values()]
      .flatMap((group) => (repeat % 2 ? group.toReversed() : group))
      .map((cell) => ({ cell, repeat })),
  ).flat();
}
