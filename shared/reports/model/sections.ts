import { groupBy } from '../../base/group-by.ts';
import { formatCount } from '../../base/text/format.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import { keyBy } from '../../planning/factors.ts';
import { variantName } from '../../planning/option-labels.ts';
import { sum } from '../../stats/estimate.ts';
import { operationsOfPair } from '../highlights.ts';
import { addedTimeTable } from './added-time.ts';
import { type BarChart, changeBars, figureBars } from './bars.ts';
import { cellTable, evidenceTable, MOST_OPERATION_ROWS, operationTable } from './figure-tables.ts';
import type { Forest } from './forest.ts';
import { forestOf } from './forest.ts';
import { type Grid, gridsOf } from './grids.ts';
import { type Ladder, laddersOf } from './ladders.ts';
import { setupKey, throughputUnit } from './naming.ts';
import { workloadFacts } from './set-up.ts';
import type { Medium, Table } from './table.ts';
import { type View, viewsOf } from './views.ts';

/** One workload with all its variants, or for a terminal, one variant. */
export interface Section {
  title: string;
  facts: string;
  unit: string;
  table: Table;
  /** For under a terminal's table: the statuses that each HTTP target answered with, and a key to its setups. */
  replies: string[];
  operations: Table | null;
  evidence: Table | null;
  bars: BarChart[];
  /** Each operation's change, as a forest plot. */
  forest: Forest | null;
  grids: Grid[];
  ladders: Ladder[];
  /** Where more connections stop paying, as sentences. */
  knees: string[];
  views: View[];
}

function workloadKey({ workload, use, options, varied }: CellResult): string {
  const fixed = Object.entries(options).filter(([name]) => !(name in varied));
  return JSON.stringify([workload, use, fixed.sort(([a], [b]) => (a < b ? -1 : 1))]);
}

function replyLines(cells: CellResult[]): string[] {
  return groupBy(cells, ({ target }) => target).flatMap((own) => {
    const all = own.flatMap(({ http }) => Object.entries(http?.statuses ?? {}));
    const counts = groupBy(all, ([status]) => status).map(
      (alike) => `${alike[0][0]} x ${formatCount(sum(alike.map(([, count]) => count)))}`,
    );
    return counts.length ? `${own[0].target} answered ${counts.sort().join(', ')}.` : [];
  });
}

export function sectionsOf(job: JobResult, medium: Medium): Section[] {
  const { cells: all, comparisons, knees, targets } = job;
  const isPage = medium === 'page';
  return groupBy(all, isPage ? workloadKey : (cell) => keyBy(cell, ['variant'])).map((cells) => {
    const ids = new Set(cells.map(({ id }) => id));
    const headlines = comparisons.filter(({ headline, cell }) => headline && ids.has(cell));
    const compared = headlines.flatMap((headline) => operationsOfPair(headline, job));
    const isLarge = sum(cells.map(({ operations }) => operations.length)) > MOST_OPERATION_ROWS;
    const isRanked = compared.length > 0 && (isLarge || job.diffCoverage.length > 0);
    return {
      title: isPage ? cells[0].workload : variantName(cells[0]),
      facts: workloadFacts(isPage ? cells[0] : { ...cells[0], varied: {} }),
      unit: throughputUnit(cells[0]),
      table: cellTable(cells, headlines, medium),
      replies: [...replyLines(cells), ...setupKey(cells[0].setup)],
      operations: isRanked
        ? addedTimeTable(cells, compared, medium)
        : operationTable(cells, compared, medium),
      evidence: evidenceTable(cells, medium),
      knees: knees.filter((knee) => knee.cells.some((id) => ids.has(id))).map(({ sentence }) => sentence),
      bars: isPage ? [figureBars(cells, targets), ...changeBars(cells, headlines, targets)] : [],
      forest: isPage ? forestOf(cells, headlines, job) : null,
      grids: gridsOf(cells, job),
      ladders: isPage
        ? [...laddersOf(cells, 'connections', targets), ...laddersOf(cells, 'rate', targets)]
        : [],
      views: isPage ? viewsOf(cells, targets) : [],
    };
  });
}
