// The operations of a large mix, from the one that adds the most time.

import { formatPercent } from '../../base/text/format.ts';
import type { OperationComparison } from '../../contract/findings.ts';
import type { CellResult } from '../../contract/result.ts';
import { differing, nameBy } from '../../planning/factors.ts';
import { changeText } from './changes.ts';
import { type Medium, type Table, tableOf, withRest } from './table.ts';

const MOST_ROWS = { page: 100, terminal: 20 };

/** `compared` are headlines. */
export function addedTimeTable(cells: CellResult[], compared: OperationComparison[], medium: Medium): Table {
  const ranked = compared.toSorted((a, b) => (b.addedTime ?? 0) - (a.addedTime ?? 0));
  const cellOf = (one: OperationComparison): CellResult | undefined =>
    cells.find(({ id }) => id === one.cell);
  const telling = differing([...new Set(compared.flatMap((one) => cellOf(one) ?? []))]);
  const shareOf = (one: OperationComparison): string | null => {
    const { operations = [], events = 0 } = cellOf(one) ?? {};
    return events
      ? formatPercent((operations.find(({ name }) => name === one.operation)?.events ?? 0) / events)
      : null;
  };
  const table = tableOf<OperationComparison>(
    [
      { head: 'operation', isText: true, of: ({ operation }) => operation },
      { head: 'on', isText: true, of: (one) => nameBy(cellOf(one) as CellResult, telling, 'short') || null },
      { head: 'events', of: shareOf },
      {
        head: 'time added',
        of: ({ addedTime }) =>
          typeof addedTime === 'number'
            ? `${addedTime < 0 ? '' : '+'}${(100 * addedTime).toFixed(1)}%`
            : null,
      },
      { head: 'from ms', of: ({ referenceFigure }) => referenceFigure },
      { head: 'to ms', of: ({ figure }) => figure },
      {
        head: 'change',
        of: (one) => `${one.metric} ${changeText(medium === 'page' ? one : { ...one, interval: null })}`,
      },
    ],
    ranked.slice(0, MOST_ROWS[medium]),
  );
  return withRest(table, ranked.length);
}
