import { formatCount } from '../../base/text/format.ts';
import type { ServerStatus } from '../../contract/evidence.ts';
import type { Comparison } from '../../contract/findings.ts';
import type { CellResult, Figures } from '../../contract/result.ts';
import { rateText } from '../../planning/option-labels.ts';
import { changeColumns } from './changes.ts';
import { nameBy, throughputHead } from './naming.ts';
import { type Column, type Table, tableOf } from './table.ts';

type Cells = [CellResult, ...CellResult[]];

const count = (value: number | null): string | null => (value === null ? null : formatCount(value));

const headingColumns = (cells: Cells): Column<CellResult>[] => [
  { head: 'target', isText: true, of: ({ target }) => target },
  { head: 'variant', isText: true, of: (cell) => nameBy(cell, ['variant']) || null },
  { head: 'conn', of: ({ connections }) => count(connections) },
  {
    head: 'rate',
    of: ({ rate }) =>
      rate === null ? (cells.some((cell) => cell.rate !== null) ? 'unlimited' : null) : rateText(rate),
  },
];

function figureColumns([first]: Cells): Column<Figures>[] {
  const isHttp = first.use === 'http';
  // Published HTTP results give wrk's percentiles, and SQL ones sysbench's.
  const latencies = isHttp
    ? (['mean', 'p50', 'p75', 'p90', 'p99', 'max'] as const)
    : (['mean', 'p95', 'p99', 'max'] as const);
  return [
    { head: 'qps', of: ({ qps }) => qps },
    { head: throughputHead(first), of: ({ tps }) => tps },
    ...latencies.map((name) => ({ head: `${name} ms`, of: ({ latencyMs }: Figures) => latencyMs[name] })),
    { head: 'errors', of: ({ errors }) => count(errors.total) },
  ];
}

/** A machine's percent and a process's are on different scales, so they never share a column. */
export const CPU_UNITS = { machine: '% of machine', process: '% of a core' } as const;

const cpuColumns = Object.entries(CPU_UNITS).map(
  ([scope, unit]): Column<CellResult> => ({
    head: `server CPU, mean/peak ${unit}`,
    of: ({ server: { cpu } }) =>
      cpu?.scope === scope ? `${Math.round(cpu.meanPercent)}/${Math.round(cpu.peakPercent)}` : null,
  }),
);

export const cellTable = (cells: Cells, headlines: Comparison[]): Table =>
  tableOf<CellResult>(
    [
      ...headingColumns(cells),
      ...figureColumns(cells),
      ...cpuColumns,
      ...changeColumns(cells, headlines),
      {
        head: 'warnings',
        isText: true,
        of: ({ warnings }) => warnings.map(({ code }) => code).join(', ') || null,
      },
    ],
    cells,
  );

const MOST_OPERATION_ROWS = 60;

/** Null for a workload of one operation, and for one with too many rows to read. */
export function operationTable(cells: Cells): Table | null {
  const rows = cells.flatMap((cell) =>
    cell.operations.length > 1 ? cell.operations.map((operation) => ({ ...cell, ...operation })) : [],
  );
  if (rows.length === 0 || rows.length > MOST_OPERATION_ROWS) return null;
  return tableOf<(typeof rows)[number]>(
    [
      ...headingColumns(cells),
      { head: 'operation', isText: true, of: ({ name }) => name },
      ...figureColumns(cells),
    ],
    rows,
  );
}

export const STATUS_RATES = {
  cacheMisses: 'cache misses/s',
  diskWrites: 'disk writes/s',
  fsyncs: 'fsyncs/s',
  lockWaits: 'lock waits/s',
} as const;

export function statusRate(status: ServerStatus | null, name: keyof typeof STATUS_RATES): number | null {
  const total = status?.[name] ?? null;
  return total === null || !status?.seconds ? null : total / status.seconds;
}

export function evidenceTable(cells: Cells): Table | null {
  if (cells.every(({ server, transactionsPerDollar }) => !server.status && !transactionsPerDollar))
    return null;
  const rates = Object.entries(STATUS_RATES).map(([name, head]) => ({
    head,
    of: ({ server }: CellResult) => statusRate(server.status, name as keyof typeof STATUS_RATES),
  }));
  return tableOf(
    [
      ...headingColumns(cells),
      ...rates,
      { head: 'running threads', of: ({ server }) => server.status?.threadsRunning },
      { head: 'events per dollar', of: ({ transactionsPerDollar }) => transactionsPerDollar },
    ],
    cells,
  );
}
