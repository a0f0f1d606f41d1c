import { groupBy } from '../base/group-by.ts';
import { listed } from '../base/text/format.ts';
import type { CellPairing } from '../contract/pairings.ts';
import type { CellHeading } from '../contract/result.ts';
import { pairsWithin } from '../planning/cell-pairs.ts';
import { cellName } from '../planning/factors.ts';

const MOST_REASONS = 4;

/** How the cells that are compared share the time, and why. Where that differs between cells, it says for which. */
export function pairingTexts(cells: (CellHeading & CellPairing)[]): string[] {
  const compared = new Set(pairsWithin(cells).flatMap(({ cell, reference }) => [cell, reference]));
  const reasons = groupBy([...compared], ({ pairingReason }) => pairingReason);
  return reasons.slice(0, MOST_REASONS).map((alike) => {
    const [{ pairingReason }] = alike;
    return reasons.length > 1
      ? `For ${listed(
          alike.map((cell) => `(${cellName(cell)})`),
          2,
        )}: ${pairingReason}`
      : pairingReason;
  });
}
