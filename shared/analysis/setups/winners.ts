// The setup to choose, if one clearly beats the reference.

import { must } from '../../base/errors.ts';
import { DIALECTS } from '../../base/sql/dialects.ts';
import { hasTaken } from '../../base/sql/server-variables.ts';
import { listed } from '../../base/text/format.ts';
import { type JobSpec, USUAL_TOLERANCE } from '../../contract/job.ts';
import type { SetupResult, Winner } from '../../contract/setups.ts';
import { dialectAt } from '../../contract/targets/protocols.ts';
import type { Warning } from '../../contract/warning.ts';
import { eventsCalled } from '../../planning/option-labels.ts';
import { setupsOf } from '../../planning/setups.ts';
import { confirmingRounds, isContest } from '../../planning/trial-order.ts';
import { draftsFor, factsOfDraft, testsOf } from '../comparisons/compare.ts';
import { unfairnessOf } from '../comparisons/fairness.ts';
import type { Namer } from '../comparisons/namer.ts';
import type { InnerPair } from '../comparisons/pairs.ts';
import { sentenceOf } from '../comparisons/sentences.ts';
import type { Side } from '../comparisons/side.ts';
import { type Contest, contestsOf, leaderOf } from './contests.ts';

/** By variable, the values that put commits at risk, and how. */
const RISKS: Record<string, [values: RegExp, risk: string]> = {
  innodb_flush_log_at_trx_commit: [
    /^[02]$/,
    'a crash of the machine can lose about the last second of commits, and with 0 so can a crash of the server',
  ],
  sync_binlog: [
    /^(?!1$)/,
    'a crash of the machine can leave commits out of the binary log, and so of replicas',
  ],
  sql_log_bin: [/^OFF$/, 'its writes reach no replica, and no point-in-time recovery'],
  innodb_doublewrite: [/^(OFF|DETECT_ONLY)$/, 'a crash can leave pages half written, beyond repair'],
  synchronous_commit: [/^off$/, 'a crash can lose the last commits that were acknowledged'],
  fsync: [/^off$/, 'a crash of the machine can corrupt the whole cluster'],
  full_page_writes: [/^off$/, 'a crash can leave pages half written, beyond repair'],
};

interface Finalists {
  contest: Contest;
  /** With only the trials that count. */
  pair: InnerPair;
  /** How many more rounds they are owed. */
  roundsLeft: number;
}

export function finalistsOf(spec: JobSpec, sides: Side[]): Finalists[] {
  const from = isContest({ spec }) ? spec.repeats : 0;
  const fresh = (side: Side): Side => ({
    ...side,
    samples: side.samples.filter(({ repeat }) => repeat >= from),
  });
  return contestsOf(sides).flatMap((contest) => {
    const leader = leaderOf(contest, spec.repeats, spec.tolerance ?? USUAL_TOLERANCE);
    if (!leader) return [];
    const pair: InnerPair = {
      factor: 'setup',
      differsIn: 'setup',
      cell: fresh(leader),
      reference: fresh(contest.reference),
    };
    const owed = from && confirmingRounds(spec, Boolean(leader.pairedWith?.includes(contest.reference.id)));
    return { contest, pair, roundsLeft: Math.max(owed - pair.cell.samples.length, 0) };
  });
}

function changedSettings({ cell, reference }: InnerPair, results: SetupResult[]): SetupResult['settings'] {
  const [ours = [], theirs = []] = [cell, reference].map(
    (side) => results.find(({ target, name }) => target === side.target && name === side.setup)?.settings,
  );
  return ours.filter(
    ({ name, asked, value }) =>
      asked !== null || theirs.some((other) => other.name === name && other.value !== value),
  );
}

function riskOf(pair: InnerPair, settings: SetupResult['settings']): string | null {
  const risks = settings.flatMap(({ name, value }) => {
    const [values, risk] = RISKS[name] ?? [];
    return values?.test(value) && pair.reference.server.settings?.[name] !== value
      ? `With ${name} = ${value}, ${risk}.`
      : [];
  });
  return risks.join(' ') || null;
}

export function winnersOf(spec: JobSpec, sides: Side[], namer: Namer, results: SetupResult[]): Winner[] {
  const tolerance = spec.tolerance ?? USUAL_TOLERANCE;
  const drafts = finalistsOf(spec, sides).flatMap(({ contest, pair, roundsLeft }) =>
    roundsLeft
      ? []
      : draftsFor(pair, [contest.metric]).map((draft) => ({ ...draft, pair, metric: contest.metric })),
  );
  const tests = testsOf(drafts);
  return drafts.flatMap((draft) => {
    const { pair, metric } = draft;
    const names = namer.pair(pair);
    const facts = {
      ...factsOfDraft(draft, tests.get(draft), unfairnessOf(pair, names), tolerance),
      headline: true,
    };
    if (facts.outcome !== 'better' || !facts.interval) return [];
    const setup = must(
      setupsOf(spec).find(({ name }) => name === pair.cell.setup),
      'the setup of a cell',
    );
    const settings = changedSettings(pair, results);
    const { configString } = DIALECTS[dialectAt(pair.cell.measuredWith?.url)];
    const confirmed = isContest({ spec });
    const finding = sentenceOf(facts, names, { events: eventsCalled(pair.cell), family: 1, tolerance });
    return {
      ...{ setup: setup.name, target: pair.cell.target, cell: pair.cell.id, reference: pair.reference.id },
      ...{ metric, ratio: facts.ratio, interval: facts.interval, confirmed },
      myCnf: settings.map(({ name, asked, value }) => {
        const written =
          asked !== null && !/^default$/i.test(asked) && hasTaken(asked, value) && !/B$|\s/i.test(asked)
            ? asked
            : value;
        return `${name} = ${/^[\w.-]+$/.test(written) ? written : configString(written)}`;
      }),
      apply: setup.apply,
      durability: riskOf(pair, settings),
      sentence: confirmed ? `${finding} That is from fresh trials, after it was chosen.` : finding,
    };
  });
}

export function setupWarnings(results: SetupResult[]): Warning[] {
  const missed = results.flatMap(({ target, settings }) =>
    settings.flatMap(({ name, asked, value }) =>
      asked === null || hasTaken(asked, value) ? [] : `${target} took ${name} = ${asked} as ${value}`,
    ),
  );
  const message = `A server changed what it was asked for: ${listed([...new Set(missed)], 5)}. The trials ran with what it took.`;
  return missed.length ? [{ code: 'setting_not_taken', message }] : [];
}
