// What happened during a job's trials: stages, actions, outages, lost writes and lag.

import { capitalised } from '../../analysis/comparisons/sentences.ts';
import { outcomeOf } from '../../analysis/drills/actions.ts';
import { OUTAGE_NAMES } from '../../analysis/drills/marks.ts';
import { formatCount, formatFigure, formatTime, listed, plural } from '../../base/text/format.ts';
import type {
  ActionResult,
  Ledger,
  LedgerPeriod,
  Outage,
  Recovery,
  StageResult,
} from '../../contract/drill-results.ts';
import type { CellResult, JobResult } from '../../contract/result.ts';
import { differing, nameBy } from '../../planning/factors.ts';
import { rateText } from '../../planning/option-labels.ts';
import { outcomeTag } from './changes.ts';
import { throughputHead } from './naming.ts';
import type { Statement } from './statement.ts';
import { tableOf } from './table.ts';

const MOST_OUTAGES = 5;

const at = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;

const inTrial = ({ trials }: CellResult, repeat: number): string =>
  trials.length > 1 ? ` of trial ${repeat + 1}` : '';

const statement = (tag: string | null, text: string, details: (string | null | false)[] = []): Statement => ({
  tag,
  text,
  details: details.flatMap((detail) => detail || []),
});

function recoveryText({ recoveryMs, unrecoveredMs }: Recovery, since: string): string | null {
  if (recoveryMs !== null)
    return `Throughput was back ${recoveryMs ? `${formatTime(recoveryMs)} after` : 'as soon as'} ${since}.`;
  return unrecoveredMs === null
    ? null
    : `Throughput was not seen to come back in the ${formatTime(unrecoveredMs)} after ${since}.`;
}

function stageStatement(cell: CellResult): Statement {
  const { stages } = cell;
  const loadOf = ({ ramp, rate, connections }: StageResult): string =>
    `${ramp ? 'to ' : ''}${rate === null ? `${connections} conn` : rateText(rate)}`;
  return {
    ...statement(
      null,
      `${plural(stages.length, 'stage')}. Latency goes by where an event fell due, and throughput by where it ended.`,
      stages.map((stage) => recoveryText(stage, `stage ${stage.name} ended`)),
    ),
    table: tableOf<StageResult>(
      [
        { head: 'stage', isText: true, of: ({ name }) => name },
        { head: 'load', of: loadOf },
        { head: 'from', of: ({ startMs }) => `${startMs / 1000} s` },
        { head: throughputHead(cell), of: ({ tps }) => tps },
        ...(['p50', 'p99', 'max'] as const).map((name) => ({
          head: `${name} ms`,
          of: ({ latencyMs }: StageResult) => latencyMs[name],
        })),
        { head: 'errors', of: ({ errors }) => formatCount(errors.total ?? 0) },
        { head: 'unsent', of: ({ unsent }) => (unsent ? formatCount(unsent) : null) },
      ],
      stages,
    ),
  };
}

function actionStatement(cell: CellResult, action: ActionResult): Statement {
  const { outcome, startMs, durationMs, message, isReverted, repeat } = action;
  const periods = (['before', 'during', 'after'] as const).flatMap((when) =>
    action[when] ? { when, ...action[when] } : [],
  );
  const took = durationMs === null ? '' : `, and took ${formatTime(durationMs)}`;
  const began = outcome === 'skipped' ? '' : ` It began at ${at(startMs)}${inTrial(cell, repeat)}${took}.`;
  const table = tableOf<(typeof periods)[number]>(
    [
      { head: 'period', isText: true, of: ({ when }) => when },
      {
        head: 'seconds',
        of: (period) =>
          `${period.startMs / 1000} to ${Number((period.startMs / 1000 + period.seconds).toFixed(3))}`,
      },
      { head: throughputHead(cell), of: ({ tps }) => tps },
      ...(['p50', 'p99', 'max'] as const).map((name) => ({
        head: `${name} ms`,
        of: ({ latencyMs }: (typeof periods)[number]) => latencyMs[name],
      })),
      { head: 'errors', of: ({ errors }) => formatCount(errors) },
    ],
    periods,
  );
  return {
    ...statement(outcome === 'succeeded' ? null : 'fail', `${outcomeOf(action)}.${began}`, [
      message,
      isReverted && 'It was reverted after the trial.',
    ]),
    ...(periods.length > 0 && { table }),
  };
}

function outageStatement(cell: CellResult, outage: Outage): Statement {
  const { affects, startMs, durationMs, isWhole, repeat, cause } = outage;
  const action = cell.actions.find(({ name, repeat: own }) => name === outage.action && own === repeat);
  const sinceMs = action ? startMs - action.startMs - (action.durationMs ?? Infinity) : 0;
  const behind = action
    ? `, ${sinceMs > 100 ? `${formatTime(sinceMs)} after` : 'with'} action ${action.name}`
    : '';
  const what = { all: 'Nothing', writes: 'No write', reads: 'No read' }[affects];
  return statement(
    'outage',
    `${what} succeeded for ${isWhole ? '' : 'at least '}${formatTime(durationMs)}, from ${at(startMs)}${inTrial(cell, repeat)}${behind}.`,
    [cause, recoveryText(outage, `the ${OUTAGE_NAMES[affects]} began`)],
  );
}

function outageStatements(cell: CellResult): Statement[] {
  const { outages } = cell;
  const longest = new Set(outages.toSorted((a, b) => b.durationMs - a.durationMs).slice(0, MOST_OUTAGES));
  const more = outages.length - longest.size;
  return [
    ...outages.filter((outage) => longest.has(outage)).map((outage) => outageStatement(cell, outage)),
    ...(more ? [statement('outage', `And ${formatCount(more)} shorter, in the JSON report.`)] : []),
  ];
}

function ledgerStatement(
  cell: CellResult,
  { acknowledged, lost, uncertain, uncertainApplied, periods, problem }: Ledger,
): Statement {
  const when = (kind: LedgerPeriod['kind']): string =>
    listed(
      periods
        .filter((period) => period.kind === kind)
        .map(
          ({ fromMs, untilMs, repeat }) => `between ${at(fromMs)} and ${at(untilMs)}${inTrial(cell, repeat)}`,
        ),
      3,
    );
  const all = plural(acknowledged, 'acknowledged write');
  const text =
    lost === null
      ? `It is not known how many of ${all} were lost.`
      : lost
        ? `${formatCount(lost)} of ${all} ${lost === 1 ? 'was' : 'were'} lost, written ${when('lost')}.`
        : `None of ${all} was lost.`;
  const fate =
    uncertainApplied === null
      ? ''
      : ` Of those, ${formatCount(uncertainApplied)} had been applied, and ${formatCount(uncertain - uncertainApplied)} had not.`;
  return statement(lost ? 'lost' : null, text, [
    problem,
    uncertain > 0 && `${plural(uncertain, 'write')} got no clear answer, ${when('uncertain')}.${fate}`,
  ]);
}

function timesStatement(what: string, times: CellResult['connectMs']): Statement[] {
  return times
    ? [
        statement(
          null,
          `${what}: p50 ${formatFigure(times.p50)} ms, p99 ${formatFigure(times.p99)} ms, max ${formatFigure(times.max)} ms.`,
        ),
      ]
    : [];
}

function statementsOf(cell: CellResult): Statement[] {
  return [
    ...(cell.ledger ? [ledgerStatement(cell, cell.ledger)] : []),
    ...outageStatements(cell),
    ...cell.actions.map((action) => actionStatement(cell, action)),
    ...(cell.stages.length ? [stageStatement(cell)] : []),
    ...timesStatement('Replica lag', cell.replicaLagMs),
    ...timesStatement('Time to connect', cell.connectMs),
  ];
}

/** Each begins with its cell's name, where the job has several. */
export function byCell(cells: CellResult[], of: (cell: CellResult) => Statement[]): Statement[] {
  const factors = differing(cells);
  return cells.flatMap((cell) => {
    const name = nameBy(cell, factors, 'sentence');
    return of(cell).map((one) => ({ ...one, text: name ? `${name}: ${one.text}` : capitalised(one.text) }));
  });
}

export const drillStatements = ({ cells, stageComparisons = [] }: JobResult): Statement[] => [
  ...byCell(cells, statementsOf),
  ...stageComparisons
    .filter(({ headline }) => headline)
    .map((one) => statement(outcomeTag(one), one.sentence)),
];
