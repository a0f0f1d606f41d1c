// Where a job stands: which of its cells are compared, how far its searches are, and how its checks come out.

import type { JobSpec } from '../jobs/job-spec.ts';
import type { CapacityResult } from '../results/capacity.ts';
import type { CellResult } from '../results/result.ts';
import type { Search } from './capacity-search.ts';
import { capacityOf, searchesOf } from './capacity-search.ts';
import { type Hearing, hearChecks, isChosen } from './checks.ts';
import { Namer } from './names.ts';
import { type InnerPair, pairsWithBaseline, pairsWithin, type StoredPair } from './pairs.ts';
import type { Baseline, Side } from './side.ts';
import { sidesOf } from './side.ts';

export interface Standing {
  /** The cells that can be compared. Each search takes its own steps, so those cannot. */
  planned: CellResult[];
  sides: Side[];
  namer: Namer;
  inner: InnerPair[];
  stored: StoredPair[];
  searches: Search[];
  capacity: CapacityResult[];
  hearings: Hearing[];
}

/** Thresholds apply at the rate that a search found. They fail where it found none, and wait for it to finish. */
function withoutRate({ thresholds }: JobSpec, searches: Search[]): Hearing[] {
  const unknown = { observed: null, ratio: null, bounds: null, repeatsNeeded: null };
  const [none, unfinished] = [
    { outcome: 'fail', reason: 'No rate held the objective.' },
    { outcome: 'inconclusive', reason: 'The search did not finish, so it has no rate to check.' },
  ] as const;
  return thresholds.flatMap(({ check, where, over }) =>
    searches
      .filter(({ from, best, isFinished }) => !(best && isFinished) && isChosen(from, where))
      .map(({ from, isFinished }) => ({
        check: { check, cell: from.id, over, ...unknown, ...(isFinished ? none : unfinished) },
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
  const sides = sidesOf(cells, search);
  const inner = pairsWithin(sides);
  const stored = baseline ? pairsWithBaseline(sides, baseline) : [];
  const searches = search ? searchesOf(cells, search) : [];
  const capacity = search
    ? searches.map((one) => capacityOf(one, search, namer.setting(one.from, ['target'])))
    : [];
  const checked = search ? searches.flatMap(({ best, isFinished }) => (isFinished && best) || []) : cells;
  const hearings = spec
    ? [...hearChecks(spec, checked, [...inner, ...stored], namer, baseline), ...withoutRate(spec, searches)]
    : [];
  return { planned, sides, namer, inner, stored, searches, capacity, hearings };
}
