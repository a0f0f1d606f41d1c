// The tables of the text report, for a terminal of 100 columns.

import { formatCount, formatFigure } from '../base/text/format.ts';
import { shortener } from '../base/text/shorten.ts';
import { textTable, WIDTH } from '../base/text/text-table.ts';
import type { CapacityResult } from '../contract/findings.ts';
import type { CellResult, Figures } from '../contract/result.ts';
import { rateText } from '../planning/option-labels.ts';
import { type STATUS_RATES, statusRate } from './model/figure-tables.ts';
import { type Column, tableOf } from './model/table.ts';

const orNull = <Value>(value: Value | null | undefined, format: (value: Value) => string): string | null =>
  value === null || value === undefined ? null : format(value);

/** The first `names` columns are text, and give way when the table is too wide. */
function fitted<Row>(all: Column<Row>[], rows: Row[], names = 1): string {
  const { columns, rows: cells } = tableOf(all, rows);
  const within = (length: number): string => {
    const shorten = shortener(
      cells.flatMap((row) => row.slice(0, names)),
      length,
    );
    return textTable(
      columns.map(({ head }) => head),
      cells.map((row) => row.map((text, column) => (column < names ? shorten(text) : text))),
      names,
    );
  };
  const full = within(Infinity);
  const excess = full.indexOf('\n') - WIDTH;
  const longest = Math.max(...cells.flatMap((row) => row.slice(0, names).map(({ length }) => length)));
  return excess > 0 ? within(Math.max(12, longest - excess)) : full;
}

const TARGET: Column<CellResult> = { head: 'target', of: ({ target }) => target };
const LOAD: Column<CellResult>[] = [
  { head: 'conn', of: ({ connections }) => orNull(connections, String) },
  { head: 'rate', of: ({ rate }) => orNull(rate, rateText) },
];

function figureColumns(isHttp: boolean): Column<Figures>[] {
  return [
    { head: isHttp ? 'req/s' : 'tps', of: ({ tps }) => formatFigure(tps) },
    { head: 'qps', of: ({ qps }) => orNull(qps, formatFigure) },
    {
      head: 'MB/s',
      of: ({ http, seconds }) => orNull(http, ({ bytesRead }) => formatFigure(bytesRead / seconds / 1e6)),
    },
    // A log may have no median.
    {
      head: 'mean ms',
      of: ({ latencyMs }) => (latencyMs.p50 === null ? orNull(latencyMs.mean, formatFigure) : null),
    },
    ...(['p50', 'p95', 'p99', 'max'] as const).map((name) => ({
      head: `${name} ms`,
      of: ({ latencyMs }: Figures) => orNull(latencyMs[name], formatFigure),
    })),
    { head: 'errors', of: ({ errors }) => orNull(errors.total, formatCount) },
  ];
}

const isHttp = (cells: CellResult[]): boolean => cells.some(({ use }) => use === 'http');

export const cellTable = (cells: CellResult[]): string =>
  fitted([TARGET, ...LOAD, ...figureColumns(isHttp(cells))], cells);

export function operationTable(cells: CellResult[]): string {
  const rows = cells.flatMap((cell) => cell.operations.map((operation) => ({ ...cell, ...operation })));
  const figures = figureColumns(isHttp(cells)).filter(
    ({ head }) => !['qps', 'MB/s', 'p95 ms'].includes(head),
  );
  return fitted<(typeof rows)[number]>(
    [TARGET, { head: 'operation', of: ({ name }) => name }, ...LOAD, ...figures],
    rows,
    2,
  );
}

/** Empty where no cell has any evidence or price. */
export function serverTable(cells: CellResult[]): string {
  const perSecond = (head: string, name: keyof typeof STATUS_RATES): Column<CellResult> => ({
    head,
    of: ({ server: { status } }) => orNull(statusRate(status, name), formatCount),
  });
  const cpu = (scope: string, head: string): Column<CellResult> => ({
    head,
    of: ({ server }) =>
      server.cpu?.scope === scope
        ? `${Math.round(server.cpu.meanPercent)}/${Math.round(server.cpu.peakPercent)}`
        : null,
  });
  const columns = [
    perSecond('misses/s', 'cacheMisses'),
    perSecond('writes/s', 'diskWrites'),
    perSecond('fsyncs/s', 'fsyncs'),
    perSecond('lock waits/s', 'lockWaits'),
    cpu('machine', 'CPU % mean/peak'),
    cpu('process', 'core % mean/peak'),
    { head: 'per dollar', of: (cell: CellResult) => orNull(cell.transactionsPerDollar, formatCount) },
  ];
  const hasAny = columns.some(({ of }) => cells.some((cell) => of(cell) !== null));
  return hasAny ? fitted([{ ...TARGET, head: 'server' }, ...LOAD, ...columns], cells) : '';
}

export const stepLines = ({ steps }: CapacityResult): string[] =>
  steps.map(
    ({ rate, held, reason }) => `  ${rateText(rate).padStart(11)}  ${held ? 'held  ' : 'missed'}  ${reason}`,
  );
