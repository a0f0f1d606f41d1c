// How a job was run, and on what.

import { Document, visit } from 'yaml';
import { groupBy, unique } from '../../base/group-by.ts';
import { eachLinePrintable, formatFigure, formatUsd, plural } from '../../base/text/format.ts';
import type { JobSpec } from '../../contract/job.ts';
import { isImported } from '../../contract/job-status.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import { pairingTexts } from '../pairing-text.ts';
import { type Medium, type Table, tableOf } from './table.ts';

function span(cells: CellResult[], countOf: (cell: CellResult) => number, noun: string): string {
  const [fewest, most] = [Math.min(...cells.map(countOf)), Math.max(...cells.map(countOf))];
  return `${fewest < most ? `${fewest} to ` : ''}${plural(most, noun)}`;
}

export function methodText({ spec, cells, estimatedCostUsd }: JobResult, medium: Medium): string | null {
  if (isImported(spec)) {
    const sources = unique(
      spec.imported.map(({ tool, file }) => (medium === 'page' ? `${file} (${tool})` : file)),
    ).join(', ');
    return medium === 'page'
      ? `Imported from ${sources}. Each row is one run, as its own tool measured it.`
      : `Each row: one run, imported from ${sources}.`;
  }
  if (cells.length === 0) return null;
  const trials = span(cells, (cell) => cell.trials.length, 'trial');
  const length = spec.events ? plural(spec.events, 'event') : spec.duration;
  const pairing = pairingTexts(cells)
    .map((text) => ` ${text}`)
    .join('');
  if (medium === 'page')
    return `Each row is ${trials} of ${length}, after ${spec.warmup} of warm-up.${pairing} Throughput and latency count successes only.`;
  // A terminal shows no job file, which has the rest.
  const workers = span(cells, (cell) => cell.generator.workers ?? 0, 'worker');
  const cost = estimatedCostUsd ? ` It cost about ${formatUsd(estimatedCostUsd)}.` : '';
  return `Each row: ${trials} of ${length} after ${spec.warmup} of warm-up, from ${workers}. Seed ${spec.seed}.${cost}${pairing}`;
}

/** What bears on a workload's figures and is not in its name. */
export function workloadFacts({ use, workload, options, varied, optionLabels }: CellResult): string {
  const fixed = (name: string): unknown => (name in varied ? undefined : options[name]);
  const [tables, rows, orders, randType] = ['tables', 'tableSize', 'orders', 'randType'].map(fixed);
  const size = [
    typeof tables === 'number'
      ? plural(tables, 'table')
      : typeof rows === 'number' && 'tables' in varied && 'tables',
    typeof rows === 'number' && plural(rows, 'row'),
  ];
  return [
    workload !== use && use,
    size.filter(Boolean).join(' of '),
    typeof orders === 'number' && plural(orders, 'order'),
    !('path' in optionLabels) && options.path,
    randType && `${randType} ids`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function serverTable(cells: CellResult[]): Table | null {
  const table = tableOf<[CellResult, ...CellResult[]]>(
    [
      { head: 'target', isText: true, of: ([{ target }]) => target },
      { head: 'version', isText: true, of: ([{ server }]) => server.version },
      { head: 'TLS', isText: true, of: ([{ server }]) => server.tls },
      { head: 'round trip ms', of: ([{ server }]) => server.roundTripMs },
      {
        head: 'missing evidence',
        isText: true,
        of: (group) =>
          [...new Set(group.flatMap(({ server }) => server.missing))].slice(0, 5).join(' ') || null,
      },
    ],
    groupBy(cells, ({ target }) => target),
  );
  return table.columns.length > 1 ? table : null;
}

export function serverLines(cells: CellResult[]): string[] {
  const servers = groupBy(cells, ({ target }) => target).map(([{ target, server }]) => {
    const trip = server.roundTripMs && `round trip ${formatFigure(server.roundTripMs)} ms`;
    const facts = [server.version, server.tls, trip].filter(Boolean).join(', ');
    return facts && `${target}: ${facts}`;
  });
  const gaps = cells.flatMap(({ target, server }) => server.missing.map((gap) => ({ target, gap })));
  const missing = groupBy(gaps, ({ gap }) => gap).map(
    (alike) => `${[...new Set(alike.map(({ target }) => target))].join(', ')}: ${alike[0].gap}`,
  );
  return [...servers, ...missing];
}

/** YAML that repeats the run, and holds no character that could control a terminal. */
export function jobFile(spec: JobSpec): string {
  const given = Object.entries(spec).filter(([, value]) => value !== null);
  const document = new Document(Object.fromEntries(given), { aliasDuplicateObjects: false });
  visit(document, {
    // Within double quotes, what `printable` writes reads back as the character.
    Scalar(_, node) {
      if (typeof node.value === 'string' && eachLinePrintable(node.value) !== node.value)
        node.type = 'QUOTE_DOUBLE';
    },
    Seq(_, node) {
      node.flow = node
        .toJSON()
        .every((item: unknown) => typeof item !== 'object' && String(item).length < 30);
    },
  });
  return eachLinePrintable(document.toString({ lineWidth: 0, flowCollectionPadding: false }));
}
