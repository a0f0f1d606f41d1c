import { groupBy } from '../group-by.ts';
import type { Knee } from '../results/comparison.ts';
import type { CellResult } from '../results/result.ts';
import { formatCount, formatFigure, plural } from '../text/format.ts';
import type { Namer } from './names.ts';
import { keyWithout } from './pairs.ts';
import { signedChange } from './sentences.ts';

const FEWEST_RUNGS = 3;
const NEAR_BEST = 0.9;

type Rung = CellResult & { connections: number };

function findingOf(knee: Rung, top: Rung, ladder: Rung[]): string {
  const at = `${plural(knee.connections, 'connection')} (${formatFigure(knee.tps)} tps)`;
  if (knee === top) return `was still gaining at ${at}, so its knee is higher.`;
  const [before, after] = [knee.latencyMs.p95, top.latencyMs.p95];
  const cost = before && after ? ` and p95 by ${signedChange(after / before)}` : '';
  const place = knee === ladder[0] ? 'at or below' : 'at';
  const isGenerator = knee.warnings.some(({ code }) => code === 'generator_bound');
  const doubt = isGenerator
    ? " The load generator was saturated there, so the knee may be the generator's."
    : '';
  return `has its knee ${place} ${at}. Going on to ${formatCount(top.connections)} changes tps by ${signedChange(top.tps / knee.tps)}${cost}.${doubt}`;
}

/** Where more connections stop buying throughput. A rate fixes the throughput, so those ladders have none. */
export function kneesOf(cells: CellResult[], namer: Namer): Knee[] {
  const rungs = cells.filter((cell): cell is Rung => cell.rate === null && cell.connections !== null);
  return groupBy(rungs, (cell) => keyWithout(cell, 'connections')).flatMap((group) => {
    const ladder = group.toSorted((a, b) => a.connections - b.connections);
    const best = Math.max(...ladder.map(({ tps }) => tps));
    const knee = ladder.find(({ tps }) => tps >= NEAR_BEST * best);
    const top = ladder.at(-1);
    if (!knee || !top || best === 0 || ladder.length < FEWEST_RUNGS) return [];
    return {
      cells: ladder.map(({ id }) => id),
      connections: knee === top ? null : knee.connections,
      sentence: `${namer.setting(knee, ['target', 'connections'])}${knee.target} ${findingOf(knee, top, ladder)}`,
    };
  });
}
