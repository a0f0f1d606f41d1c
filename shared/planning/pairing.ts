// Which of a job's cells are compared with each other, and which a threshold chooses.

import { parseNumber } from '../base/input/quantities.ts';
import type { Comparison } from '../contract/findings.ts';
import type { JobSpec } from '../contract/job.ts';
import type { CellHeading } from '../contract/result.ts';
import type { Where } from '../contract/threshold.ts';
import { optionName } from './workload-entry.ts';

export interface CellPair<Cell> {
  differsIn: 'target' | 'option';
  cell: Cell;
  reference: Cell;
}

/** Equal for cells that differ at most in `free`: their target, their connections, or one option. */
export function keyWithout(cell: CellHeading, free: 'target' | 'connections' | { option: string }): string {
  const options = Object.entries(cell.options)
    .filter(([name]) => typeof free === 'string' || name !== free.option)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const target = free === 'target' ? null : cell.target;
  const connections = free === 'connections' ? null : cell.connections;
  return JSON.stringify([free, target, cell.use, cell.workload, options, connections, cell.rate]);
}

/** Takes cells in report order, where the first target, and an option's first value, come first. */
export function pairsWithin<Cell extends CellHeading>(cells: Cell[]): CellPair<Cell>[] {
  const firsts = new Map<string, Cell>();
  return cells.flatMap((cell) =>
    ['target' as const, ...Object.keys(cell.varied).map((option) => ({ option }))].flatMap((free) => {
      const key = keyWithout(cell, free);
      const reference = firsts.get(key);
      if (!reference) firsts.set(key, cell);
      return reference
        ? [{ differsIn: free === 'target' ? free : ('option' as const), cell, reference }]
        : [];
    }),
  );
}

/** "10k" chooses the cell with 10000. */
const isSameValue = (typed: unknown, value: unknown): boolean =>
  typeof value === 'number' && typeof typed === 'string'
    ? parseNumber(typed) === value
    : JSON.stringify(typed) === JSON.stringify(value) ||
      (typeof value !== 'object' && String(typed) === String(value));

export function isChosen(
  cell: CellHeading,
  { target, workload, connections, rate, options = {} }: Where = {},
): boolean {
  const allows = (wanted: unknown[] | undefined, ...values: unknown[]): boolean =>
    !wanted || values.some((value) => wanted.includes(value));
  return (
    allows(target, cell.target) &&
    allows(workload, cell.workload, cell.use) &&
    allows(connections, cell.connections) &&
    allows(rate, cell.rate) &&
    Object.entries(options).every(([name, typed]) => isSameValue(typed, cell.options[optionName(name)]))
  );
}

/** The pairs that "baseline" means: stored jobs if the job names any, else the first target, else the first value. */
export function gatedPairs<Some extends Pick<Comparison, 'differsIn'>>(spec: JobSpec, pairs: Some[]): Some[] {
  const kind = spec.baseline ? 'job' : spec.targets.length > 1 ? 'target' : 'option';
  return pairs.filter(({ differsIn }) => differsIn === kind);
}
