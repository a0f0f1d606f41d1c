// A job for a pull request or a CI summary.

import { formatCount, printable } from '../base/text/format.ts';
import type { JobResult } from '../contract/result.ts';
import { gridTable } from './model/grids.ts';
import { reportModel, type Statements } from './model/report-model.ts';
import type { Section } from './model/sections.ts';
import { type Table, UNKNOWN } from './model/table.ts';

/** Also breaks up mentions and bare links, which GitHub finds after it has undone the escapes. */
const markdownText = (text: string): string =>
  printable(text)
    .replace(/[\\`*[\]|~$#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/@|:(?=\/\/)|\bwww(?=\.)/gi, '$&&#8203;');

/** At the start of a line, more characters mean something. */
const line = (text: string): string =>
  markdownText(text.trimStart())
    .replace(/^[-+=]/, '\\$&')
    .replace(/^(\d+)([.)])/, '$1\\$2');

/** A comment on a pull request holds 65,536 characters, and the tables repeat what is cut. */
const MOST_CHECKS = 20;
const MOST_DIFFERENCES = 15;
const MOST_FINDINGS = 8;
const MOST_SETTINGS = 60;
const MOST_JOB_FILE_LENGTH = 8000;

const part = (title: string, blocks: string[]): string[] =>
  blocks.length ? [`### ${title}`, ...blocks] : [];

const folded = (summary: string, block: string | null): string[] =>
  block ? [`<details><summary>${summary}</summary>`, block, '</details>'] : [];

const list = (lines: string[]): string[] =>
  lines.length ? [lines.map((item) => `- ${item}`).join('\n')] : [];

function statementList({ items, total, tally }: Statements, most: number): string[] {
  const lines = items
    .slice(0, most)
    .map(
      ({ tag, text, details, table: beside, lines: copied }) =>
        [(tag ? `**${tag}** ` : '') + line(text), ...details.map(line)].join('\n  - ') +
        (beside ? `\n\n${table(beside).replace(/^/gm, '  ')}\n` : '') +
        (copied?.length ? `\n\n${fenced(`${copied.join('\n')}\n`, '').replace(/^/gm, '  ')}\n` : ''),
    );
  if (total <= most) return list(lines);
  return [
    ...(tally ? [`In all: ${tally}.`] : []),
    ...list([...lines, `And ${formatCount(total - most)} more, in the JSON report.`]),
  ];
}

function table({ columns, rows }: Table): string {
  const head = columns.map((column) => markdownText(column.head));
  const rule = columns.map(({ isFigure }) => (isFigure ? '---:' : '---'));
  return [head, rule, ...rows.map((row) => row.map(markdownText))]
    .map((row) => `| ${row.join(' | ')} |`)
    .join('\n');
}

function cutTable({ columns, rows }: Table, most: number): string {
  const more =
    rows.length > most ? `\n\nAnd ${formatCount(rows.length - most)} more, in the JSON report.` : '';
  return table({ columns, rows: rows.slice(0, most) }) + more;
}

const section = ({ title, facts, table: figures, knees, operations, grids }: Section): string[] =>
  part(markdownText(facts ? `${title} (${facts})` : title), [
    table(figures),
    ...grids.flatMap(gridTable).flatMap((grid) => [line(grid.title), table(grid.table)]),
    ...list(knees.map(line)),
    ...folded('By operation', operations && table(operations)),
  ]);

/** The fence is longer than any in the text, so that the text cannot close it. */
function fenced(text: string, language = 'yaml'): string {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}${language}\n${text}${fence}`;
}

export function markdownReport(job: JobResult): string {
  const { sections, settings, servers, method, jobFile, ...model } = reportModel(job);
  const labels = Object.entries(model.labels).map(([name, value]) => `, ${markdownText(`${name}=${value}`)}`);
  const key = [
    method,
    job.comparisons.length > 0 && 'A change comes with its 95% interval.',
    sections.some(({ table }) => table.rows.flat().includes(UNKNOWN)) &&
      'A dash is unknown or does not apply.',
  ].filter(Boolean);
  return [
    `## ${markdownText(model.name)}: ${markdownText(model.outcome)}`,
    ...[...model.notices, ...model.nextSteps.map((step) => `Next: ${step}`), ...model.acceptance].map(line),
    ...part('Differences', [
      ...statementList(model.differences, MOST_DIFFERENCES),
      ...model.coverage.slice(0, MOST_DIFFERENCES).map(line),
    ]),
    ...part('Setups', [
      ...statementList(model.winners, MOST_FINDINGS),
      ...model.dropped.map(line),
      ...(model.setups ? [cutTable(model.setups, MOST_SETTINGS)] : []),
    ]),
    ...part('Checks', statementList(model.checks, MOST_CHECKS)),
    ...part('During the trials', statementList(model.drill, MOST_DIFFERENCES)),
    ...part("The workload's own checks", statementList(model.selfChecks, MOST_FINDINGS)),
    ...part('Findings', statementList(model.findings, MOST_FINDINGS)),
    ...part('Warnings', list(model.warnings.map(line))),
    ...sections.flatMap(section),
    ...(key.length ? [line(key.join(' '))] : []),
    ...folded('Settings that differ', settings && cutTable(settings, MOST_SETTINGS)),
    ...folded('Servers', servers && table(servers)),
    ...folded('Job file', jobFile && jobFile.length <= MOST_JOB_FILE_LENGTH ? fenced(jobFile) : null),
    `Job \`${model.id}\`${labels.join('')}`,
  ].join('\n\n');
}
