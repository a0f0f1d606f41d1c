// A job for a terminal of 100 columns. The verdict comes last, where the eye rests when a command ends.

import { groupBy } from '../base/group-by.ts';
import { formatCount, formatFigure, formatUsd, plural } from '../base/text/format.ts';
import { wrap } from '../base/text/text-table.ts';
import { isFinal, isImported } from '../contract/job-status.ts';
import type { CellResult, JobComparison, JobResult } from '../contract/result.ts';
import { variantName } from '../planning/option-labels.ts';
import {
  acceptanceLines,
  checkLines,
  deliveryLines,
  headlinesOf,
  outcomeText,
  settingLines,
  warningLines,
} from './highlights.ts';
import { basisLines } from './model/changes.ts';
import { cellTable, operationTable, serverTable, stepLines } from './text-tables.ts';

const MAX_WARNINGS_OF_A_KIND = 3;
/** Beyond this many, checks that passed are only counted. */
const MAX_PASSES = 12;

const lines = (parts: (string | false | null)[]): string => parts.filter(Boolean).join('\n');
const paragraphs = (parts: (string | false | null)[]): string => parts.filter(Boolean).join('\n\n');

function titleOf(cell: CellResult): string {
  const { tables, tableSize, randType, path } = cell.options;
  const facts = [
    typeof tableSize === 'number' && `${plural(Number(tables ?? 1), 'table')} of ${plural(tableSize, 'row')}`,
    !('path' in cell.optionLabels) && path,
    randType && `${randType} ids`,
  ].filter(Boolean);
  return `${variantName(cell)}${facts.length ? ` (${facts.join(', ')})` : ''}`;
}

function statusLine(cells: CellResult[]): string {
  const all = cells.flatMap(({ http }) => Object.entries(http?.statuses ?? {}));
  const counts = groupBy(all, ([status]) => status).map(
    (alike) => `${alike[0][0]} x ${formatCount(alike.reduce((sum, [, count]) => sum + count, 0))}`,
  );
  return counts.length ? wrap(`${cells[0]?.target} answered ${counts.sort().join(', ')}.`) : '';
}

function variantSections(cells: [CellResult, ...CellResult[]]): string[] {
  const statuses = groupBy(cells, ({ target }) => target).map(statusLine);
  return [
    lines([wrap(titleOf(cells[0])), cellTable(cells), ...statuses]),
    cells[0].operations.length > 1 ? operationTable(cells) : '',
    serverTable(cells),
  ];
}

function methodOf({ spec, cells, estimatedCostUsd }: JobResult): string {
  if (isImported(spec)) {
    const files = new Set(spec.imported.map(({ file }) => file));
    return `Each row: one run, imported from ${[...files].join(', ')}.`;
  }
  const span = (counts: number[], noun: string): string => {
    const [fewest, most] = [Math.min(...counts), Math.max(...counts)];
    return `${fewest === most ? '' : `${fewest} to `}${plural(most, noun)}`;
  };
  const trials = span(
    cells.map((cell) => cell.trials.length),
    'trial',
  );
  const workers = span(
    cells.map((cell) => cell.generator.workers ?? 0),
    'worker',
  );
  const length = spec.events ? plural(spec.events, 'event') : spec.duration;
  const cost = estimatedCostUsd ? ` It cost about ${formatUsd(estimatedCostUsd)}.` : '';
  return `Each row: ${trials} of ${length} after ${spec.warmup} of warm-up, from ${workers}. Seed ${spec.seed}.${cost}`;
}

function serverLines(cells: CellResult[]): string[] {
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

/** The headline of each pair, its evidence, and what it comes to in money. */
function findingLines(findings: JobResult): string[] {
  return headlinesOf(findings).flatMap((headline) => {
    const { cell, reference, sentence } = headline;
    const evidence = [...basisLines(headline, findings.cells), ...headline.evidence];
    const priced = findings.comparisons.filter(
      (other) =>
        other.metric === 'transactionsPerDollar' &&
        other.cell === cell &&
        other.reference.cell === reference.cell,
    );
    return [wrap(sentence), ...[...evidence, ...priced.map((other) => other.sentence)].map(indented)];
  });
}

/** `wrap` drops leading spaces, so two dashes hold their place. */
const indented = (text: string): string => wrap(`--- ${text}`, '    ').replace('--', '  ');

function verdictLines(job: JobResult): string[] {
  const all = checkLines(job);
  const shown = all.length > MAX_PASSES ? all.filter(({ outcome }) => outcome !== 'pass') : all;
  return [
    ...shown.map(({ outcome, text }) => wrap(`${outcome.toUpperCase()} ${text}`)),
    job.verdict ? `Verdict: ${outcomeText(job)}.` : '',
  ];
}

export function textReport(job: JobResult): string {
  const { cells, progress } = job;
  const state = isFinal(job.status) ? job.status : `${job.status} (${progress.phase}, ${progress.message})`;
  const setUp = cells.length
    ? [methodOf(job), ...serverLines(cells), ...settingLines(job.settingDifferences)]
    : [];
  return paragraphs([
    wrap(`${job.name}: ${state} (job ${job.id})`),
    job.error && wrap(job.error.message, ''),
    ...groupBy(cells, (cell) => JSON.stringify([cell.workload, cell.options])).flatMap(variantSections),
    lines(setUp.map((line) => wrap(line))),
    lines(
      [...warningLines(job, MAX_WARNINGS_OF_A_KIND), ...deliveryLines(job)].map((line) => wrap(`! ${line}`)),
    ),
    lines([...findingLines(job), ...job.knees.map(({ sentence }) => wrap(sentence))]),
    ...job.capacity.map((search) => lines([wrap(search.sentence), ...stepLines(search)])),
    lines([...acceptanceLines(job).map((line) => wrap(line)), ...verdictLines(job)]),
  ]);
}

/** With every metric, since the comparison is all that was asked for. */
export function comparisonReport({
  job,
  baselineJobs,
  comparisons,
  settingDifferences,
  warnings,
}: JobComparison): string {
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
    lines(settingLines(settingDifferences).map((line) => wrap(line))),
    lines(warnings.map(({ message }) => wrap(`! ${message}`))),
  ]);
}
