// What a workload found of its own data and its own mix.

import { formatFigure, plural } from '../../base/text/format.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import type { ShareResult } from '../../contract/self-checks.ts';
import { byCell } from './drills.ts';
import type { Statement } from './statement.ts';
import { tableOf } from './table.ts';

/** Every report leads with these. */
export const brokenInvariantLines = ({ cells }: JobResult): string[] =>
  byCell(cells, ({ invariants }) =>
    invariants
      .filter(({ holds }) => holds === false)
      .map(({ name, message }) => ({
        tag: null,
        text: `Invariant "${name}" is broken, so the data is wrong. ${message}`,
        details: [],
      })),
  ).map(({ text }) => text);

/** A band that reaches past 1 is of an amount, such as lines an order. */
const shareText = (value: number | null, { max }: ShareResult): string | null =>
  value === null ? null : max > 1 ? String(value) : `${Number((100 * value).toPrecision(4))}%`;

function withinText({ isWithin, observed, min, max }: ShareResult): string {
  if (!isWithin) return 'no';
  return observed !== null && (observed < min || observed > max) ? 'off by chance' : 'yes';
}

function statementsOf({ invariants, shares, newOrdersPerMinute }: CellResult, hasRoom: boolean): Statement[] {
  const [held, odd] = [invariants.filter(({ holds }) => holds), shares.filter(({ isWithin }) => !isWithin)];
  const text = [
    newOrdersPerMinute !== null && `${formatFigure(newOrdersPerMinute)} new orders a minute.`,
    invariants.length > 0 && `${held.length} of ${plural(invariants.length, 'invariant')} held.`,
    shares.length > 0 &&
      `${shares.length - odd.length} of ${plural(shares.length, 'share')} lay within the band, allowing for chance.`,
  ]
    .filter(Boolean)
    .join(' ');
  const table = tableOf<ShareResult>(
    [
      { head: 'share', isText: true, of: ({ name }) => name },
      { head: 'observed', of: (share) => shareText(share.observed, share) },
      { head: 'band', of: (share) => `${shareText(share.min, share)} to ${shareText(share.max, share)}` },
      { head: 'within', of: withinText },
    ],
    shares,
  );
  return text
    ? [{ tag: null, text, details: [], ...(shares.length > 0 && (hasRoom || odd.length > 0) && { table }) }]
    : [];
}

/** A terminal has room for the shares of few cells. */
const MOST_SHARE_TABLES = { page: 12, terminal: 2 };

export const selfCheckStatements = (
  { cells }: JobResult,
  medium: keyof typeof MOST_SHARE_TABLES,
): Statement[] => byCell(cells, (cell) => statementsOf(cell, cells.length <= MOST_SHARE_TABLES[medium]));
