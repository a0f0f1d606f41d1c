// A job for a terminal of 100 columns. Differences come first, and the verdict last, where the eye rests when a command ends.

import { groupBy } from '../base/group-by.ts';
import { formatCount, plural, printable } from '../base/text/format.ts';
import { shortener } from '../base/text/shorten.ts';
import { textTable, WIDTH, wrap } from '../base/text/text-table.ts';
import { isFinal } from '../contract/job-status.ts';
import type { JobComparison, JobResult } from '../contract/result.ts';
import { unrestoredLines, worseOperations } from './highlights.ts';
import { gridTable } from './model/grids.ts';
import { reportModel, type Statements } from './model/report-model.ts';
import type { Section } from './model/sections.ts';
import { brokenInvariantLines } from './model/self-checks.ts';
import { settingLines } from './model/settings.ts';
import type { Statement } from './model/statement.ts';
import type { Table } from './model/table.ts';
import { loadedLines } from './next-steps.ts';

/** Beyond this many, checks that passed are only counted. */
const MAX_PASSES = 12;

type Part = string | false | null | undefined;
const lines = (parts: Part[]): string => parts.filter(Boolean).join('\n');
const paragraphs = (parts: Part[]): string => parts.filter(Boolean).join('\n\n');
const wrapped = (texts: Part[]): string => lines(texts.map((text) => text && wrap(text)));

/** `wrap` drops leading spaces, so two dashes hold their place. */
const indented = (text: string): string => wrap(`--- ${text}`, '    ').replace('--', '  ');

/** The columns of text come first, and give way when the table is too wide. */
function fitted({ columns, rows }: Table): string {
  const textColumns = columns.filter(({ isFigure }) => !isFigure).length;
  const names = rows.flatMap((row) => row.slice(0, textColumns));
  const within = (length: number): string => {
    const shorten = shortener(names, length);
    return textTable(
      columns.map(({ head }) => head),
      rows.map((row) => row.map((text, column) => (column < textColumns ? shorten(text) : text))),
      textColumns,
    );
  };
  const full = within(Infinity);
  const excess = full.indexOf('\n') - WIDTH;
  return excess > 0 ? within(Math.max(12, Math.max(...names.map(({ length }) => length)) - excess)) : full;
}

const sectionParts = ({ title, facts, table, replies, operations, evidence, grids }: Section): Part[] => [
  lines([wrap(facts ? `${title} (${facts})` : title), fitted(table), wrapped(replies)]),
  ...grids.flatMap(gridTable).map((grid) => lines([wrap(grid.title), fitted(grid.table)])),
  operations && fitted(operations),
  evidence && fitted(evidence),
];

const rest = ({ items, total }: Statements): Part =>
  total > items.length && `And ${formatCount(total - items.length)} more, in the JSON report.`;

function statementLines({ tag, text, details, table, lines: copied = [] }: Statement): string {
  const rows =
    table &&
    textTable(
      table.columns.map(({ head }) => head),
      table.rows,
    ).replace(/^/gm, '    ');
  return lines([
    wrap(tag ? `${tag.toUpperCase()} ${text}` : text),
    ...details.map(indented),
    rows,
    ...copied.map((line) => `    ${line}`),
  ]);
}

export function textReport(job: JobResult): string {
  const { sections, findings, checks, differences, ...model } = reportModel(job, 'terminal');
  const { status, progress } = job;
  const state = isFinal(status) ? status : `${status} (${progress.phase}, ${progress.message})`;
  const shownChecks = checks.items.filter(({ tag }) => checks.total <= MAX_PASSES || tag !== 'pass');
  return paragraphs([
    wrap(`${model.name}: ${state} (job ${model.id})`),
    wrapped(brokenInvariantLines(job).map(printable)),
    job.error && wrap(job.error.message, ''),
    wrapped([...unrestoredLines(job), ...loadedLines(job)]),
    lines([...differences.items.map(statementLines), wrapped([rest(differences), ...model.coverage])]),
    ...sections.flatMap(sectionParts),
    model.setups && fitted(model.setups),
    lines([...model.drill.items.map(statementLines), rest(model.drill)]),
    lines([...model.selfChecks.items.map(statementLines), rest(model.selfChecks)]),
    wrapped([model.method, ...model.dropped, ...model.setUpLines]),
    wrapped(model.warnings.map((warning) => `! ${warning}`)),
    lines([
      ...findings.items.flatMap(({ text, details }) => [wrap(text), ...details.map(indented)]),
      wrapped([rest(findings), ...sections.flatMap(({ knees }) => knees)]),
    ]),
    lines(model.winners.items.map(statementLines)),
    wrapped([
      ...model.nextSteps.map((step) => `Next: ${step}`),
      ...model.acceptance,
      ...shownChecks.map(({ tag, text }) => `${tag?.toUpperCase()} ${text}`),
      shownChecks.length === checks.items.length && rest(checks),
      job.verdict && `Verdict: ${model.outcome}.`,
    ]),
  ]);
}

/** With every metric, since the comparison is all that was asked for. */
export function comparisonReport(found: JobComparison): string {
  const { job, baselineJobs, comparisons, settingDifferences, warnings } = found;
  const baseline = baselineJobs.length === 1 ? `job ${baselineJobs[0]}` : plural(baselineJobs.length, 'job');
  const heading = comparisons.length
    ? `Job ${job} against ${baseline}`
    : `Nothing in job ${job} can be compared.`;
  return paragraphs([
    heading,
    ...groupBy(comparisons, ({ cell }) => cell).map((ofCell) =>
      lines(
        // An unfair pair has one thing to say, whatever the metric.
        ofCell
          .filter(
            ({ headline, unfairness }) => headline || !unfairness || !ofCell.some((some) => some.headline),
          )
          .flatMap(({ sentence, evidence }) => [wrap(sentence), ...evidence.map(indented)]),
      ),
    ),
    wrapped(worseOperations(found).map(({ sentence }) => sentence)),
    wrapped(settingLines(settingDifferences)),
    wrapped(warnings.map(({ message }) => `! ${message}`)),
  ]);
}
