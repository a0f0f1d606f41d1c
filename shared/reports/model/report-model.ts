// What a report says, as plain data. The terminal, Markdown, the HTML file and the dashboard only lay it out.
// The dashboard builds it in the browser, so nothing that this imports may need Node.

import { groupBy } from '../../base/group-by.ts';
import { formatCount, plural, printable } from '../../base/text/format.ts';
import type { Comparison } from '../../contract/findings.ts';
import { isFinal, isImported } from '../../contract/job-status.ts';
import type { JobResult } from '../../contract/result.ts';
import { hasBrokenInvariant } from '../../contract/self-checks.ts';
import { rateText } from '../../planning/option-labels.ts';
import {
  acceptanceLines,
  checkLines,
  deliveryLines,
  headlinesOf,
  outcomeText,
  unrestoredLines,
  warningLines,
  worseOperations,
} from '../highlights.ts';
import { loadedLines, nextSteps } from '../next-steps.ts';
import { basisLines, outcomeTag } from './changes.ts';
import { coverageLines, differenceStatements } from './differences.ts';
import { drillStatements } from './drills.ts';
import { type Section, sectionsOf } from './sections.ts';
import { brokenInvariantLines, selfCheckStatements } from './self-checks.ts';
import { jobFile, methodText, serverLines, serverTable } from './set-up.ts';
import { settingLines, settingTable } from './settings.ts';
import { droppedLines, setupTable, winnerStatements } from './setups.ts';
import type { Statement } from './statement.ts';
import type { Medium, Table } from './table.ts';

/** The most urgent come first, so a list that is cut keeps them. */
export interface Statements {
  items: Statement[];
  total: number;
  /** Of all of them, such as "3 worse, 40 unclear". */
  tally: string;
}

export interface ReportModel extends Pick<JobResult, 'id' | 'name' | 'labels' | 'targets' | 'createdAt'> {
  outcome: string;
  /** The verdict, or else the status. Wrong data looks like a failure. */
  tone: string;
  /** Why the figures are missing or partial. */
  notices: string[];
  /** What becomes of it in later baselines, where that is not the usual. */
  acceptance: string[];
  nextSteps: string[];
  differences: Statements;
  /** What happened during the trials, and what the workload found of itself afterwards. */
  drill: Statements;
  selfChecks: Statements;
  /** How much the diff compared. */
  coverage: string[];
  winners: Statements;
  /** What each setup came to, and how many were dropped. */
  setups: Table | null;
  dropped: string[];
  checks: Statements;
  findings: Statements;
  warnings: string[];
  sections: Section[];
  method: string | null;
  servers: Table | null;
  settings: Table | null;
  /** The same two, as sentences. */
  setUpLines: string[];
  /** Null for an imported job, and for a terminal. */
  jobFile: string | null;
}

const MOST_STATEMENTS = 250;
const MOST_SETUPS_NAMED = 3;
const MOST_OPERATIONS_NAMED = 5;
const MOST_WARNINGS_OF_A_KIND = 3;
const MOST_JOB_FILE_LENGTH = 100_000;

export const statements = (all: Statement[]): Statements => ({
  items: all.slice(0, MOST_STATEMENTS),
  total: all.length,
  tally: groupBy(all, ({ tag }) => tag ?? '')
    .flatMap((alike) => (alike[0].tag ? `${formatCount(alike.length)} ${alike[0].tag}` : []))
    .join(', '),
});

/** The headline of a pair, with its evidence and what it comes to in money. */
export function comparisonStatement(
  headline: Comparison,
  job: Pick<JobResult, 'cells' | 'comparisons' | 'operationComparisons'>,
): Statement {
  const { cells, comparisons } = job;
  const worse = worseOperations(job, [headline]);
  const priced = comparisons.filter(
    ({ metric, cell, reference }) =>
      metric === 'transactionsPerDollar' &&
      cell === headline.cell &&
      reference.cell === headline.reference.cell,
  );
  const details = [
    ...worse.slice(0, MOST_OPERATIONS_NAMED).map(({ sentence }) => sentence),
    ...basisLines(headline, cells),
    ...headline.evidence,
    ...priced.map(({ sentence }) => sentence),
  ];
  const isHidden = worse.length > 0 && headline.outcome !== 'worse';
  return { tag: isHidden ? 'mixed' : outcomeTag(headline), text: headline.sentence, details };
}

/** The tables have all of a large grid, so only its best get sentences. */
function withFewSetups(headlines: Comparison[]): Comparison[] {
  const gainOf = ({ metric, ratio }: Comparison): number => (metric === 'tps' ? ratio : 1 / ratio);
  const ofSetups = groupBy(
    headlines.filter(({ differsIn }) => differsIn === 'setup'),
    ({ reference }) => reference.cell,
  );
  const rest = new Set(
    ofSetups.flatMap((own) => own.sort((a, b) => gainOf(b) - gainOf(a)).slice(MOST_SETUPS_NAMED)),
  );
  return headlines.filter((headline) => !rest.has(headline));
}

function findingsOf(job: JobResult): Statement[] {
  const searches = job.capacity.map(({ sentence, steps }) => ({
    tag: null,
    text: sentence,
    details: steps.map(
      ({ rate, held, reason }) => `${rateText(rate)} ${held ? 'held' : 'missed'}: ${reason}`,
    ),
  }));
  const comparisons = withFewSetups(headlinesOf(job)).map((comparison) =>
    comparisonStatement(comparison, job),
  );

  return [...searches, ...comparisons];
}

function noticesOf({ status, error, cells, progress, spec }: JobResult): string[] {
  const done = `${formatCount(progress.trialsDone)} of ${plural(progress.trialsTotal, 'trial')}`;
  const isPartial = cells.length > 0 && status !== 'succeeded';
  return [
    error?.message,
    isPartial && `The job ${isFinal(status) ? 'ended' : 'is still running,'} with ${done} done.`,
    isFinal(status) && cells.length === 0 && !spec.loadOnly && 'No trial finished, so there are no figures.',
  ].flatMap((notice) => notice || []);
}

function jobFileOf({ spec }: JobResult): string | null {
  if (isImported(spec)) return null;
  const text = jobFile(spec);
  return text.length > MOST_JOB_FILE_LENGTH
    ? '# This job file is too long for a report. It is the "spec" of the JSON report.\n'
    : text;
}

/** Names, labels and servers' messages are everywhere in the model, so none of its text is trusted. */
export const allPrintable = <Value>(value: Value): Value =>
  JSON.parse(JSON.stringify(value), (_, part) => (typeof part === 'string' ? printable(part) : part));

export function reportModel(job: JobResult, medium: Medium = 'page'): ReportModel {
  const { id, name, labels, targets, createdAt } = job;
  const model = allPrintable({
    ...{ id, name, labels, targets, createdAt },
    outcome: isImported(job.spec) ? 'imported' : outcomeText(job),
    tone: hasBrokenInvariant(job.cells) ? 'failed' : (job.verdict ?? job.status),
    notices: [...brokenInvariantLines(job), ...unrestoredLines(job), ...noticesOf(job), ...loadedLines(job)],
    acceptance: acceptanceLines(job),
    nextSteps: nextSteps(job),
    differences: statements(differenceStatements(job)),
    drill: statements(drillStatements(job)),
    selfChecks: statements(selfCheckStatements(job, medium)),
    coverage: coverageLines(job),
    winners: statements(winnerStatements(job)),
    setups: setupTable(job),
    dropped: droppedLines(job),
    checks: statements(checkLines(job).map(({ outcome, text }) => ({ tag: outcome, text, details: [] }))),
    findings: statements(findingsOf(job)),
    warnings: [...warningLines(job, MOST_WARNINGS_OF_A_KIND), ...deliveryLines(job)],
    sections: sectionsOf(job, medium),
    method: methodText(job, medium),
    servers: serverTable(job.cells),
    settings: settingTable(job.settingDifferences),
    setUpLines: [...serverLines(job.cells), ...settingLines(job.settingDifferences)],
  });
  return { ...model, jobFile: medium === 'page' ? jobFileOf(job) : null };
}
