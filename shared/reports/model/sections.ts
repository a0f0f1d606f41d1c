import { groupBy } from '../../base/group-by.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import { type BarChart, changeBars, figureBars } from './bars.ts';
import { cellTable, evidenceTable, operationTable } from './figure-tables.ts';
import { type Ladder, laddersOf } from './ladders.ts';
import { throughputUnit } from './naming.ts';
import { workloadFacts } from './set-up.ts';
import type { Table } from './table.ts';
import { type View, viewsOf } from './views.ts';

/** One workload, with all its variants. */
export interface Section {
  title: string;
  facts: string;
  unit: string;
  table: Table;
  operations: Table | null;
  evidence: Table | null;
  bars: BarChart[];
  ladders: Ladder[];
  /** Where more connections stop paying, as sentences. */
  knees: string[];
  views: View[];
}

function workloadKey({ workload, use, options, varied }: CellResult): string {
  const fixed = Object.entries(options).filter(([name]) => !(name in varied));
  return JSON.stringify([workload, use, fixed.sort(([a], [b]) => (a < b ? -1 : 1))]);
}

export function sectionsOf({ cells: all, comparisons, knees, targets }: JobResult): Section[] {
  return groupBy(all, workloadKey).map((cells) => {
    const ids = new Set(cells.map(({ id }) => id));
    const headlines = comparisons.filter(({ headline, cell }) => headline && ids.has(cell));
    return {
      title: cells[0].workload,
      facts: workloadFacts(cells[0]),
      unit: throughputUnit(cells[0]),
      table: cellTable(cells, headlines),
      operations: operationTable(cells),
      evidence: evidenceTable(cells),
      bars: [figureBars(cells, targets), ...changeBars(cells, headlines, targets)],
      ladders: [...laddersOf(cells, 'connections', targets), ...laddersOf(cells, 'rate', targets)],
      knees: knees.filter((knee) => knee.cells.some((id) => ids.has(id))).map(({ sentence }) => sentence),
      views: viewsOf(cells, targets),
    };
  });
}
