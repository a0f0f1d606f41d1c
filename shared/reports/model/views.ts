// A matrix has too many cells for one chart. A view is the few that belong together.

import { groupBy } from '../../base/group-by.ts';
import type { CellResult } from '../../contract/result.ts';
import { allBut, COMPARED_FACTORS, differing, keyBy, nameBy } from '../../planning/factors.ts';
import { type CurvePoint, latencyCurve } from './latency-curve.ts';
import type { Pen } from './naming.ts';

export interface ViewLine extends Pen {
  cell: string;
  trials: number;
  cpuScope: 'machine' | 'process' | null;
  curve: CurvePoint[];
}

export interface View {
  name: string;
  /** Worth showing first. */
  isUnsteady: boolean;
  lines: ViewLine[];
}

/** As many dash patterns as can be told apart. */
const MOST_DASHES = 4;

/** The targets under one load. With a single target, its variants. */
export function viewsOf(cells: CellResult[], targets: string[]): View[] {
  const [drawn = 'target'] = differing(cells, COMPARED_FACTORS);
  // Targets have colours, and the levels of another factor only dashes.
  const isDashed = drawn !== 'target';
  const fixed = allBut('target', drawn);
  return groupBy(cells, (cell) => keyBy(cell, fixed)).flatMap((group) => {
    const parts = groupBy(group, (cell) =>
      isDashed ? String(Math.floor(group.indexOf(cell) / MOST_DASHES)) : '',
    );
    return parts.map((part) => ({
      name: nameBy(part[0], fixed) + (parts.length > 1 ? `, from ${nameBy(part[0], [drawn])}` : ''),
      isUnsteady: part.some(({ warnings }) => warnings.some(({ code }) => code === 'unsteady')),
      lines: part.map((cell, index) => ({
        name: nameBy(cell, [drawn]),
        target: targets.indexOf(cell.target),
        dash: isDashed ? index : 0,
        cell: cell.id,
        trials: cell.trials.length,
        cpuScope: cell.server.cpu?.scope ?? null,
        curve: latencyCurve(cell),
      })),
    }));
  });
}
