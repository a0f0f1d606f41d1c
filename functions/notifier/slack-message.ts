// A job in Block Kit. It stays far below 50 blocks, whatever the job's size.

import { unique } from '../../shared/base/group-by.ts';
import { formatCount, formatFigure, printable } from '../../shared/base/text/format.ts';
import type { HistoryChange } from '../../shared/contract/history.ts';
import type { JobResult } from '../../shared/contract/result.ts';
import { cellName } from '../../shared/planning/factors.ts';
import {
  acceptanceLines,
  checkLines,
  headlinesOf,
  outcomeText,
  unrestoredLines,
  warningLines,
  worseOperations,
} from '../../shared/reports/highlights.ts';
import { coverageLines, differenceStatements } from '../../shared/reports/model/differences.ts';
import { drillStatements } from '../../shared/reports/model/drills.ts';
import { brokenInvariantLines, selfCheckStatements } from '../../shared/reports/model/self-checks.ts';
import { winnerStatements } from '../../shared/reports/model/setups.ts';
import { loadedLines, nextSteps } from '../../shared/reports/next-steps.ts';

const HEADER_LENGTH = 150;
const SECTION_LENGTH = 3000;
const LINE_LENGTH = 700;
const LINES_A_LIST = 8;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Slack counts after escaping, and a cut must not fall inside an escape or a surrogate pair. */
function escaped(text: string, length: number): string {
  const pieces = [...printable(text).replace(/\p{Cs}/gu, '\ufffd')].map((char) => ENTITIES[char] ?? char);
  if (pieces.join('').length <= length) return pieces.join('');
  let kept = '';
  for (const piece of pieces) {
    if (kept.length + piece.length >= length) break;
    kept += piece;
  }
  return `${kept}…`;
}

/** Users' words go only into plain text, where Slack reads no markup, links or mentions. */
const plain = (text: string) => ({ type: 'plain_text', text, emoji: false });

function list(title: string, lines: string[]): object[] {
  if (lines.length === 0) return [];
  const kept: string[] = [];
  const rest = (): string[] =>
    kept.length < lines.length ? [`And ${formatCount(lines.length - kept.length)} more.`] : [];
  for (const line of lines.slice(0, LINES_A_LIST)) {
    const item = `• ${escaped(line, LINE_LENGTH)}`;
    if ([...kept, item, ...rest()].join('\n').length > SECTION_LENGTH - 20) break;
    kept.push(item);
  }
  return [
    { type: 'section', text: { type: 'mrkdwn', text: `*${title}*`, verbatim: true } },
    { type: 'section', text: plain([...kept, ...rest()].join('\n')) },
  ];
}

function figureLines({ cells }: JobResult): string[] {
  return cells.map(
    (cell) => `${cellName(cell)}: ${formatFigure(cell.tps)} tps, p99 ${formatFigure(cell.latencyMs.p99)} ms`,
  );
}

export function slackMessage(
  job: JobResult,
  publicUrl: string | undefined,
  changes: HistoryChange[] = [],
): object {
  const news = changes[0] ? `; a lasting change for the ${changes[0].outcome}` : '';
  const outcome = escaped(outcomeText(job), HEADER_LENGTH - 50 - news.length) + news;
  const title = `${escaped(job.name, HEADER_LENGTH - outcome.length - 2)}: ${outcome}`;
  const findings = [...job.capacity, ...headlinesOf(job), ...job.knees].map(({ sentence }) => sentence);
  const worse = worseOperations(job);
  const unmet = checkLines(job).filter((check) => check.outcome !== 'pass');
  const labels = Object.entries(job.labels).map(([name, value]) => `${name}=${value}`);
  const pairings = unique(
    job.cells.flatMap(({ pairing, pairedWith }) => (pairedWith.length ? `pairing: ${pairing}` : [])),
  );
  const page = publicUrl && escaped(`${publicUrl.replace(/\/+$/, '')}/#/jobs/${job.id}`, 2000);
  const blocks = [
    { type: 'header', text: plain(title) },
    ...list('Broken invariants', brokenInvariantLines(job)),
    ...(job.error ? [{ type: 'section', text: plain(escaped(job.error.message, SECTION_LENGTH)) }] : []),
    ...list('Not put back', unrestoredLines(job)),
    ...list(
      'New in its history',
      changes.map(({ sentence }) => sentence),
    ),
    ...list(
      'Setups',
      winnerStatements(job).map(({ text, details }) => [text, ...details].join(' ')),
    ),
    ...list('Differences', [
      ...differenceStatements(job).map(({ tag, text }) => `${tag}: ${text}`),
      ...coverageLines(job),
    ]),
    ...list('Checks not passed', [
      ...unmet.map((check) => `${check.outcome}: ${check.text}`),
      ...acceptanceLines(job),
    ]),
    ...list(
      'During the trials',
      [...drillStatements(job), ...selfCheckStatements(job, 'terminal')].map(({ text, details }) =>
        [text, ...details].join(' '),
      ),
    ),
    ...(findings.length ? list('Findings', findings) : list('Figures', figureLines(job))),
    ...list(
      'Operations that are worse',
      worse.map(({ sentence }) => sentence),
    ),
    ...list('Warnings', warningLines(job, 1)),
    ...list('Next', [...loadedLines(job), ...nextSteps(job)]),
    {
      type: 'context',
      elements: [
        ...(page ? [{ type: 'mrkdwn', text: `<${page}|Open the job>`, verbatim: true }] : []),
        plain(escaped([`Job ${job.id}`, ...pairings, ...labels].join(', '), LINE_LENGTH)),
      ],
    },
  ];
  // `text` is what a notification shows.
  return { text: title, mrkdwn: false, unfurl_links: false, blocks };
}
