// A job for a pull request or a CI summary.
import { rateText, variantName } from '../results/cell-name.ts';
import type { CellResult, JobResult } from '../results/result.ts';
import { formatCount, formatFigure, printable } from '../text/format.ts';
import { checkLines, headlinesOf, outcomeText, settingLines, warningLines } from './highlights.ts';

/** Also breaks up mentions and bare links, which GitHub finds after it has undone the escapes. */
export const markdownText = (text: string): string =>
  printable(text)
    .replace(/[\\`*[\]|~$#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[-+]/gu, '\\$&')
    .replace(/^(\d+)([.)] )/, '$1\\$2')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/@|:(?=\/\/)|\bwww(?=\.)/gi, '$&&#8203;');

const MOST_CHECKS = 100;

function section(title: string, items: string[]): string[] {
  return items.length ? [`### ${title}`, items.map((item) => `- ${item}`).join('\n')] : [];
}

function cellTable(cells: CellResult[]): string {
  const head = ['target', 'workload', 'connections', 'tps', 'qps', 'p50 ms', 'p95 ms', 'p99 ms', 'errors'];
  const count = (value: number | null): string => (value === null ? '-' : formatCount(value));
  const rows = cells.map((cell) => [
    markdownText(cell.target),
    markdownText(variantName(cell) + (cell.rate === null ? '' : ` at ${rateText(cell.rate)}`)),
    count(cell.connections),
    ...[cell.tps, cell.qps, cell.latencyMs.p50, cell.latencyMs.p95, cell.latencyMs.p99].map(formatFigure),
    count(cell.errors.total),
  ]);
  const rule = head.map((_, column) => (column < 2 ? '---' : '---:'));
  return [head, rule, ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export function markdownReport(job: JobResult): string {
  const checks = checkLines(job).map(({ outcome, text }) => `**${outcome}** ${markdownText(text)}`);
  const more = checks.length > MOST_CHECKS ? [`And ${formatCount(checks.length - MOST_CHECKS)} more.`] : [];
  const findings = [
    ...[...job.capacity, ...job.knees].map(({ sentence }) => [sentence]),
    ...headlinesOf(job).map(({ sentence, evidence }) => [sentence, ...evidence]),
    ...settingLines(job.settingDifferences).map((line) => [line]),
  ];
  return [
    `## ${markdownText(job.name)}: ${outcomeText(job)}`,
    ...(job.error ? [markdownText(job.error.message)] : []),
    ...section('Checks', [...checks.slice(0, MOST_CHECKS), ...more]),
    ...section(
      'Findings',
      findings.map((lines) => lines.map(markdownText).join('\n  - ')),
    ),
    ...(job.cells.length ? ['### Figures', cellTable(job.cells)] : []),
    ...section('Warnings', warningLines(job, 3).map(markdownText)),
    `Job \`${job.id}\``,
  ].join('\n\n');
}
