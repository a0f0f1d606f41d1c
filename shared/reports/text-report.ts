// A job for a terminal of 100 columns.
import { isFinal } from '../jobs/job-record.ts';
import { cellName, rateText, variantName } from '../results/cell-name.ts';
import type { CellResult, JobResult } from '../results/result.ts';
import { formatCount, formatFigure, plural } from '../text/format.ts';
import { textTable, WIDTH, wrap } from '../text/text-table.ts';

function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

function titleOf(cell: CellResult): string {
  const { tables, tableSize, randType } = cell.options;
  const facts = [
    typeof tableSize === 'number' && `${plural(Number(tables ?? 1), 'table')} of ${plural(tableSize, 'row')}`,
    randType && `${randType} ids`,
  ].filter(Boolean);
  return `${variantName(cell)}${facts.length ? ` (${facts.join(', ')})` : ''}`;
}

/** Keeps both ends, since names often differ only at the last. */
const shorten = (name: string, length: number): string =>
  name.length <= length ? name : `${name.slice(0, (length - 2) >> 1)}..${name.slice(-((length - 1) >> 1))}`;

function cellTable(cells: CellResult[]): string {
  const hasRate = cells.some(({ rate }) => rate !== null);
  const head = [
    'target',
    'conn',
    ...(hasRate ? ['rate'] : []),
    'tps',
    'qps',
    'p50 ms',
    'p95 ms',
    'p99 ms',
    'max ms',
    'errors',
  ];
  const tableWith = (nameLength: number): string => {
    const rows = cells.map(
      ({ target, connections, rate, tps, qps, latencyMs: { p50, p95, p99, max }, errors }) => [
        shorten(target, nameLength),
        String(connections),
        ...(hasRate ? [rate === null ? '-' : rateText(rate)] : []),
        ...[tps, qps, p50, p95, p99, max].map(formatFigure),
        formatCount(errors.total),
      ],
    );
    return textTable(head, rows, 1);
  };
  const full = tableWith(Infinity);
  const excess = full.indexOf('\n') - WIDTH;
  return excess > 0 ? tableWith(Math.max(12, ...cells.map(({ target }) => target.length - excess))) : full;
}

function methodOf({ spec, cells }: JobResult): string {
  const span = (counts: number[], noun: string): string => {
    const [fewest, most] = [Math.min(...counts), Math.max(...counts)];
    return `${fewest === most ? '' : `${fewest} to `}${plural(most, noun)}`;
  };
  const trials = span(
    cells.map((cell) => cell.trials.length),
    'trial',
  );
  const workers = span(
    cells.map((cell) => cell.generator.workers),
    'worker',
  );
  const length = spec.events ? plural(spec.events, 'event') : spec.duration;
  return `Each row: ${trials} of ${length} after ${spec.warmup} of warm-up, from ${workers}. Seed ${spec.seed}.`;
}

const MAX_WARNINGS_OF_A_KIND = 3;

function warningLines(cells: CellResult[]): string[] {
  const all = cells.flatMap((cell) => cell.warnings.map((warning) => ({ ...warning, cell })));
  return groupBy(all, ({ code }) => code).flatMap((alike) => {
    const lines = alike
      .slice(0, MAX_WARNINGS_OF_A_KIND)
      .map(({ cell, message }) => `! ${cellName(cell)}: ${message}`);
    const more = alike.length - lines.length;
    return (
      more ? [...lines, `! ${plural(more, 'more cell')} got this warning; --json lists them.`] : lines
    ).map((line) => wrap(line));
  });
}

export function textReport(job: JobResult): string {
  const { cells, progress } = job;
  const state = isFinal(job.status) ? job.status : `${job.status} (${progress.phase}, ${progress.message})`;
  const servers = groupBy(cells, ({ target }) => target).flatMap((group) =>
    group.slice(0, 1).map(({ target, server }) => {
      const facts = [
        server.version,
        server.tls,
        server.roundTripMs && `round trip ${formatFigure(server.roundTripMs)} ms`,
      ];
      return wrap(`${target}: ${facts.filter(Boolean).join(', ')}`);
    }),
  );
  const sections = [
    wrap(`${job.name}: ${state} (job ${job.id})`),
    job.error && wrap(job.error.message, ''),
    ...groupBy(cells, (cell) => JSON.stringify([cell.workload, cell.options])).map(
      (group) => `${wrap(titleOf(group[0] as CellResult))}\n${cellTable(group)}`,
    ),
    cells.length && [wrap(methodOf(job)), ...servers].join('\n'),
    warningLines(cells).join('\n'),
  ];
  return sections.filter(Boolean).join('\n\n');
}
