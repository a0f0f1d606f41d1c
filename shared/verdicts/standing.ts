// Where a job stands: which of its cells are compared, how far its searches are, and how its checks come out.
import type { JobSpec } from '../jobs/job-spec.ts';
import type { CapacityResult } from '../results/capacity.ts';
import type { CellResult } from '../results/result.ts';
import { capacityOf, stepsOf } from './capacity-search.ts';
import { type Hearing, hearChecks, isChosen } from './checks.ts';
import { Namer } from './names.ts';
import { type InnerPair, pairsWithBaseline, pairsWithin, type StoredPair } from './pairs.ts';
import { type Baseline, type Side, sideOf } from './side.ts';

export interface Standing {
  /** The cells that can be compared. Each search takes its own steps, so those cannot. */
  planned: CellResult[];
  sides: Side[];
  namer: Namer;
  inner: InnerPair[];
  stored: StoredPair[];
  capacity: CapacityResult[];
  hearings: Hearing[];
}

/** Thresholds apply at the rate that a search found, so they fail where it found none. */
function unheld({ thresholds }: JobSpec, searches: CapacityResult[], planned: CellResult[]): Hearing[] {
  const cells = planned.filter(({ id }) => searches.some(({ from, rate }) => from === id && rate === null));
  const unknown = { observed: null, ratio: null, bounds: null, repeatsNeeded: null };
  return thresholds.flatMap(({ check, where, over }) =>
    cells
      .filter((cell) => isChosen(cell, where))
      .map(({ id }) => ({
        check: {
          check,
          cell: id,
          over,
          ...unknown,
          outcome: 'fail' as const,
          reason: 'No rate held the objective.',
        },
        wants: [],
      })),
  );
}

/** An imported job has no `spec`. */
export function standingOf(
  spec: JobSpec | undefined,
  cells: CellResult[],
  baseline: Baseline | null,
): Standing {
  const search = spec?.capacity;
  const planned = search ? cells.filter(({ rate }) => rate === null) : cells;
  const namer = new Namer(planned);
  const sides = planned.map(sideOf);
  const inner = pairsWithin(sides);
  const stored = baseline ? pairsWithBaseline(sides, baseline) : [];
  const capacity = search
    ? planned.map((from) => capacityOf(from, stepsOf(from, cells), search, namer.setting(from, ['target'])))
    : [];
  const checked = search ? cells.filter(({ id }) => capacity.some(({ cell }) => cell === id)) : cells;
  const hearings = spec
    ? [...hearChecks(spec, checked, [...inner, ...stored], namer), ...unheld(spec, capacity, planned)]
    : [];
  return { planned, sides, namer, inner, stored, capacity, hearings };
}
