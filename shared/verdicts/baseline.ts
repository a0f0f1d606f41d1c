// Finds, in stored jobs, the cells that a job's own are held against.
import type { CellHeading } from '../results/result.ts';
import { keyWithout } from './pairs.ts';
import type { Baseline, StoredSide } from './side.ts';

/** The options that both cells record, and on which they differ. A log records only some. */
export function differingOptions(a: CellHeading, b: CellHeading): string[] {
  return Object.keys(a.options).filter(
    (name) => name in b.options && JSON.stringify(a.options[name]) !== JSON.stringify(b.options[name]),
  );
}

/** What an imported run is called when its log does not name the script. */
export const UNNAMED_WORKLOAD = 'sysbench';

function isSameLoad(a: CellHeading, b: CellHeading): boolean {
  const isSameUse =
    a.use === b.use || ([a.use, b.use].includes(UNNAMED_WORKLOAD) && ![a.use, b.use].includes('http'));
  const isUnknown = a.connections === null || b.connections === null;
  return isSameUse && (isUnknown || a.connections === b.connections) && a.rate === b.rate;
}

/** Of `candidates`, those most like `cell`. A variant that another of the job's cells runs belongs to that one. */
function nearest<Other extends CellHeading>(
  cell: CellHeading,
  own: CellHeading[],
  candidates: Other[],
): Other[] {
  const isSameVariant = (a: CellHeading, b: CellHeading): boolean => differingOptions(a, b).length === 0;
  const free = candidates.filter(
    (other) =>
      isSameLoad(cell, other) &&
      (isSameVariant(cell, other) ||
        !own.some((mine) => isSameLoad(mine, other) && isSameVariant(mine, other))),
  );
  const distances = free.map(
    (other) =>
      4 * differingOptions(cell, other).length +
      2 * Number(other.target !== cell.target) +
      Number(other.workload !== cell.workload),
  );
  const least = Math.min(...distances);
  return free.filter((_, index) => distances[index] === least);
}

/** Someone chose this job, so cells are matched across a change of target, and two lone cells always are. */
export function matchJob(own: CellHeading[], stored: StoredSide[]): Baseline {
  const match = (cell: CellHeading): StoredSide[] => {
    if (own.length === 1 && stored.length === 1) return stored;
    const found = nearest(cell, own, stored);
    if (found.length < 2) return found;
    // Targets under other names pair off in order, if there are as many. Otherwise the first is the reference.
    const isOnlyTargets = new Set(found.map((other) => keyWithout(other, 'target'))).size === 1;
    const peers = own.filter((mine) => keyWithout(mine, 'target') === keyWithout(cell, 'target'));
    const place = peers.length === found.length ? peers.indexOf(cell) : 0;
    return isOnlyTargets ? found.slice(place, place + 1) : [];
  };
  return Object.fromEntries(own.map((cell) => [cell.id, match(cell)]));
}

/**
 * Labels can select jobs on any server, so only the same target counts. Takes their cells newest first,
 * and never mixes variants in one sample.
 */
export function matchHistory(own: CellHeading[], stored: StoredSide[], last: number): Baseline {
  const match = (cell: CellHeading): StoredSide[] => {
    const peers = own.filter(({ target }) => target === cell.target);
    const [newest] = nearest(
      cell,
      peers,
      stored.filter(({ target }) => target === cell.target),
    );
    const alike = stored.filter(({ id }) => id === newest?.id);
    const sound = alike.filter(({ doubt }) => !doubt);
    return (sound.length ? sound : alike).slice(0, last);
  };
  return Object.fromEntries(own.map((cell) => [cell.id, match(cell)]));
}
