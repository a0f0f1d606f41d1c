// What a dry run says, in the terminal and on the dashboard.

import { groupBy } from '../base/group-by.ts';
import { excerpt, formatCount, formatDuration, formatUsd, listed, plural } from '../base/text/format.ts';
import { type Action, stageText } from '../contract/drills.ts';
import type { DryRun } from '../contract/dry-run.ts';
import { ROWS_A_SECOND } from '../contract/limits.ts';
import { hasSetups, setupCountOf } from '../planning/setups.ts';
import { pairingTexts } from './pairing-text.ts';

export interface PlanSentence {
  topic:
    | 'Data'
    | 'Setups'
    | 'Diff'
    | 'Stages'
    | 'Action'
    | 'Connections'
    | 'Pairing'
    | 'Checks'
    | 'Time'
    | 'Loading'
    | 'Cost'
    | 'Warning';
  text: string;
}

/** No more exact than an estimate deserves. */
function roughly(seconds: number, round = Math.round): string {
  const unit = seconds >= 5 * 3600 ? 3600 : seconds >= 600 ? 60 : 1;
  return formatDuration(round(seconds / unit) * unit * 1000);
}

const tableList = (names: string[]): string =>
  names.length > 5 ? `${names.slice(0, 3).join(', ')} and ${names.length - 3} more` : names.join(', ');

function dataTexts({ spec, loads }: DryRun): string[] {
  const alike = groupBy(loads, (load) => JSON.stringify({ ...load, trial: 0 }));
  return alike.map(([load, ...again]) => {
    const { target, tables, variant, trimmedTables } = load;
    const rows = `${plural(load.rows, 'row')} into ${plural(tables.length, 'table')} (${tableList(tables)})`;
    const unless = spec.dataset === 'reuse' ? ', unless they are already there' : '';
    if (!load.isReset) return `loads ${rows} on ${target} for ${variant}${unless}.`;
    const work = [
      tables.length && `reloads ${rows}`,
      trimmedTables.length && `undoes the writes to ${tableList(trimmedTables)}`,
    ];
    return `${work.filter(Boolean).join(' and ')} on ${target} before ${plural(1 + again.length, 'trial')} of ${variant}.`;
  });
}

function setupsText({ spec, serverChanges }: DryRun): string {
  const times = serverChanges.reduce((sum, change) => sum + change.times, 0);
  const each = serverChanges.map(
    ({ target, setup, times: own }) => `${setup}${spec.targets.length > 1 ? ` on ${target}` : ''} (${own})`,
  );
  const changes = times
    ? `changes a server ${plural(times, 'time')}${each.length > 3 ? '' : `, to ${listed(each)}`}, and puts it back at the end. The time that this takes is not counted.`
    : "changes only the job's own connections.";
  return setupCountOf(spec) > 2 && !spec.capacity
    ? `${changes} The best setup then runs again, against the reference.`
    : changes;
}

const mayPairAgain = ({ spec, cells }: Pick<DryRun, 'spec' | 'cells'>): boolean =>
  spec.pairing === 'auto' && cells.some(({ pairedWith }) => pairedWith.length > 0);

function pairingSentences(plan: DryRun): PlanSentence[] {
  const texts = pairingTexts(plan.cells);
  const notes = [
    plan.cells.some(({ sharesMachine }) => sharesMachine) &&
      "They share a machine, so each one's own figures will be lower.",
    mayPairAgain(plan) &&
      'If the servers or a trial show that to be unsound, the job pairs them another way.',
  ];
  return texts.length ? [{ topic: 'Pairing', text: [...texts, ...notes].filter(Boolean).join(' ') }] : [];
}

function timeText({
  spec,
  cells,
  trials,
  mostTrials,
  estimatedSeconds,
  mostSeconds,
  assumedEventMs,
}: DryRun): string {
  const longest = mostSeconds ? `at most ${roughly(mostSeconds, Math.ceil)}` : 'more time';
  const cause = spec.capacity
    ? 'The capacity search'
    : setupCountOf(spec) > 2
      ? 'Confirming the best setup'
      : 'An undecided threshold';
  return [
    `about ${roughly(estimatedSeconds)} for ${plural(trials.length, 'trial')} of ${plural(cells.length, 'cell')}, without loading or queueing.`,
    assumedEventMs && `That depends on the target, and assumes ${assumedEventMs} ms an event.`,
    mostTrials > trials.length
      ? `${cause} can take it up to ${plural(mostTrials, 'trial')}, and ${longest}.`
      : spec.events
        ? `If events come more slowly, it takes ${longest}.`
        : mayPairAgain({ spec, cells }) && `With another pairing, it takes ${longest}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function loadingText({ spec, loads, estimatedSeconds, estimatedLoadSeconds }: DryRun): string {
  const resets = loads.filter(({ isReset }) => isReset).length;
  const withResets = resets ? ` with ${plural(resets, 'reset')}` : '';
  const total = spec.loadOnly
    ? ''
    : ` In all, the job takes about ${roughly(estimatedSeconds + estimatedLoadSeconds)}.`;
  return `about ${roughly(estimatedLoadSeconds)}${withResets}, at an assumed ${formatCount(ROWS_A_SECOND)} rows a second.${total}`;
}

function costText({ estimatedCostUsd: usd, mostCostUsd, zoneTrafficUsd }: DryRun): string {
  const traffic = zoneTrafficUsd
    ? ` Of the first, ${formatUsd(zoneTrafficUsd)} is traffic between zones, which is less if the target is slow.`
    : '';
  const most = mostCostUsd > usd ? `, and up to ${formatUsd(mostCostUsd)}` : '';
  return `${usd ? `about ${formatUsd(usd)}` : 'nothing'} for the service${most}.${traffic} The targets' own bills are not counted.`;
}

function actionText(
  { name, at, sql, revert, call, target = 'the target under load' }: Action,
  trials: number,
): string {
  const statements = `runs "${excerpt(sql?.[0] ?? '', 60)}"${sql?.[1] ? ` and ${sql.length - 1} more` : ''} on ${target}`;
  const deed = sql ? statements : call ? `posts to ${call}` : `fails over ${target}`;
  const after = !sql ? '' : revert ? ' It is reverted after the trial.' : ' Nothing undoes it.';
  return `${name} ${deed}, at ${at}${trials > 1 ? ` in each of ${formatCount(trials)} trials` : ''}.${after}`;
}

function drillSentences({ spec, trials }: DryRun): PlanSentence[] {
  const { stages, actions = [], reconnectEvery, eventTimeout } = spec;
  const connections = [
    reconnectEvery &&
      `each is closed after ${plural(reconnectEvery, 'event')}, and opening the next counts in the latency.`,
    eventTimeout && `${reconnectEvery ? 'One' : 'one'} that is silent for ${eventTimeout} is replaced.`,
  ].filter(Boolean);
  const shape = stages?.map((stage) => `${stage.name} (${stageText(stage)})`);
  return [
    ...(shape ? [{ topic: 'Stages' as const, text: `${shape.join(', then ')}.` }] : []),
    ...actions.map((action) => ({ topic: 'Action' as const, text: actionText(action, trials.length) })),
    ...(connections.length ? [{ topic: 'Connections' as const, text: connections.join(' ') }] : []),
  ];
}

function checkSentences({ invariants }: DryRun): PlanSentence[] {
  const text = `${plural(invariants.length, 'invariant')} must hold after each trial. The time that this takes is not counted.`;
  return invariants.length ? [{ topic: 'Checks', text }] : [];
}

export function planSentences(plan: DryRun): PlanSentence[] {
  const sentences = dataTexts(plan).map((text): PlanSentence => ({ topic: 'Data', text }));
  for (const { target, tables, isAllowed } of plan.dataChanges) {
    const rule = isAllowed
      ? 'The target allows that, so their rows may be changed for good.'
      : 'The target does not allow data changes, so the job stops unless dbswarm made them.';
    sentences.push({ topic: 'Data', text: `changes ${listed(tables, 8)} on ${target}. ${rule}` });
  }
  if (hasSetups(plan.spec)) sentences.push({ topic: 'Setups', text: setupsText(plan) });
  if (plan.diffs?.length) {
    const what = listed(['errors', ...(plan.spec.diff ?? [])]);
    sentences.push({
      topic: 'Diff',
      text: `compares ${what} on ${plural(plan.diffs.length, 'pair')} of sides, before the first trial. An operation that a side refuses is left out of the trials.`,
    });
  }
  if (!plan.spec.loadOnly)
    sentences.push(...drillSentences(plan), ...pairingSentences(plan), ...checkSentences(plan), {
      topic: 'Time',
      text: timeText(plan),
    });
  if (plan.estimatedLoadSeconds) sentences.push({ topic: 'Loading', text: loadingText(plan) });
  const warnings = plan.warnings.map(({ message: text }): PlanSentence => ({ topic: 'Warning', text }));
  return [...sentences, { topic: 'Cost', text: costText(plan) }, ...warnings];
}
