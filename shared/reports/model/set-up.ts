// How a job was run, and on what.

import { groupBy } from '../../base/group-by.ts';
import { formatBytes, plural } from '../../base/text/format.ts';
import type { SettingDifference } from '../../contract/findings.ts';
import { isImported } from '../../contract/job-status.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import { settingSides, settingValues } from '../highlights.ts';
import { type Table, tableOf } from './table.ts';

export function methodText({ spec, cells }: JobResult): string | null {
  if (isImported(spec)) {
    const sources = new Set(spec.imported.map(({ tool, file }) => `${file} (${tool})`));
    return `Imported from ${[...sources].join(', ')}. Each row is one run, as its own tool measured it.`;
  }
  if (cells.length === 0) return null;
  const counts = cells.map(({ trials }) => trials.length);
  const [fewest, most] = [Math.min(...counts), Math.max(...counts)];
  const trials = `${fewest < most ? `${fewest} to ` : ''}${plural(most, 'trial')}`;
  const length = spec.events ? plural(spec.events, 'event') : spec.duration;
  return `Each row is ${trials} of ${length}, after ${spec.warmup} of warm-up. Throughput and latency count successes only.`;
}

/** What bears on a workload's figures and is not in its name. */
export function workloadFacts({ use, workload, options, varied }: CellResult): string {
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

/** The exact value stays, since two sizes can round alike. */
function settingText(name: string, value: string): string {
  const isBytes = /_(size|capacity)$/.test(name) && Number(value) >= 2 ** 20;
  return isBytes ? `${value} (${formatBytes(Number(value))})` : value;
}

export function settingTable(differences: SettingDifference[]): Table | null {
  if (differences.length === 0) return null;
  const text = (head: string, of: (difference: SettingDifference) => string) => ({ head, isText: true, of });
  return tableOf(
    [
      text('setting', ({ name }) => name),
      text('target', (difference) => settingSides(difference)[0]),
      text('its value', (difference) => settingText(difference.name, settingValues(difference)[0])),
      text('reference', (difference) => settingSides(difference)[1]),
      text("reference's value", (difference) => settingText(difference.name, settingValues(difference)[1])),
    ],
    differences,
  );
}
