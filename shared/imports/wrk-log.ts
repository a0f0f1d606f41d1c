// Reads what wrk and wrk2 print, from among whatever else a file holds.
import { parseDurationMs, parseNumber } from '../base/input/quantities.ts';
import { plural } from '../base/text/format.ts';
import type { Warning } from '../contract/warning.ts';
import { sum } from '../stats/estimate.ts';
import type { LatencyMs } from '../stats/latency.ts';
import type { LoggedRun, Skipped } from './logged-run.ts';
import { NO_FIGURES, NO_LATENCY, numbersIn, pattern, percentile } from './logged-run.ts';

const TIME = '([\\d.]+(?:us|ms|s|m|h))\\b';
const START = /Running \d+\w test @ [<[]?(https?:\/\/[^\s>\]]+)?/;
const FLEET = pattern('\\d+ threads and # connections');
const STATS = pattern('Thread Stats Avg');
const TOTAL = pattern(`# requests in ${TIME}`);
const RATE = pattern('Requests/sec: #');
/** The order in which a run prints. A line from an earlier stage begins the next run. */
const STAGES = [START, FLEET, STATS, TOTAL, RATE];

interface Stretch {
  line: number;
  stage: number;
  lines: string[];
  command: string;
}

function stretchesOf(lines: string[]): Stretch[] {
  const stretches: Stretch[] = [];
  let command = '';
  for (const [index, text] of lines.entries()) {
    if (/\bwrk2?\s+.*-[tcdR]/.test(text)) command = text;
    const stage = STAGES.findIndex((form) => form.test(text));
    const current = stretches.at(-1);
    if (current && stage > current.stage) current.stage = stage;
    else if (stage >= 0) {
      stretches.push({ line: index + 1, stage, lines: [], command });
      command = '';
    }
    const open = stretches.at(-1);
    // Requests/sec is the last figure that is read, and what follows may be prose.
    if (open && (stage >= 0 || STAGES[open.stage] !== RATE)) open.lines.push(text);
  }
  return stretches;
}

const toMs = (time = ''): number | undefined => parseDurationMs(time) || undefined;

function latencyOf(text: string): LatencyMs {
  const [, mean, , max] = pattern(`Latency ${TIME} ${TIME} ${TIME}`).exec(text) ?? [];
  // wrk2 can print a second table, which leaves out the time in the queue.
  const [, table = ''] = text.split(/Latency Distribution/);
  const ranks = [...table.matchAll(new RegExp(pattern(`#% ${TIME}`), 'g'))].map(([, rank, time]) =>
    percentile(Number(rank), toMs(time)),
  );
  return Object.assign({ ...NO_LATENCY, mean: toMs(mean) ?? null, max: toMs(max) ?? null }, ...ranks);
}

function placeOf(text: string): Pick<LoggedRun, 'options' | 'address'> {
  const typed = START.exec(text)?.[1] ?? '';
  if (!URL.canParse(typed)) return { options: {}, address: null };
  const { host, pathname, search } = new URL(typed);
  const query = search.replace(
    /([?&][^=&]*(?:token|key|secret|pass|pwd|sig|auth|session)[^=&]*=)[^&]*/gi,
    '$1***',
  );
  return { options: { path: pathname + query }, address: host };
}

function runOf({ line, lines, command }: Stretch): LoggedRun | Skipped | undefined {
  const text = lines.join('\n');
  const [, replies, time] = TOTAL.exec(text) ?? [];
  const [repliesPerSecond] = numbersIn(text, RATE) ?? [];
  // One line quoted in prose is no run.
  if (STAGES.filter((form) => form.test(text)).length < 2) return undefined;
  if (replies === undefined || repliesPerSecond === undefined)
    return {
      line,
      problem: 'has no readable lines "N requests in" and "Requests/sec:", so it is cut short or failed',
    };

  const [refused = 0] = numbersIn(text, pattern('Non-2xx or 3xx responses: #')) ?? [];
  const sockets = ['connect', 'read', 'write', 'timeout'].map((kind): [string, number] => [
    kind,
    numbersIn(text, pattern(`Socket errors:[^\\n]*${kind} #`))?.[0] ?? 0,
  ]);
  const byCode = Object.fromEntries(
    [['4xx_or_5xx', refused] as const, ...sockets].filter(([, count]) => count),
  );
  const errors = sum(Object.values(byCode));
  const events = Number(replies) - refused;
  if (events <= 0 || !repliesPerSecond) return { line, problem: 'had no request that succeeded' };
  // The printed time is rounded to 0.01 of a minute or an hour, which can be coarser than the rate.
  const seconds = /\ds$/.test(time ?? '')
    ? (toMs(time) ?? 0) / 1000
    : Number((Number(replies) / repliesPerSecond).toFixed(2));
  const failure: Warning = {
    code: 'errors',
    message: `wrk counted ${plural(errors, 'error')}. Throughput here counts successes only, but wrk's latencies include failed replies and leave out those that timed out.`,
  };
  const [, rate = ''] = /\s(?:-R\s*|--rate[= ])(\w+)/.exec(command) ?? [];
  return {
    tool: /HdrHistogram|Thread calibration/.test(text) ? 'wrk2' : 'wrk',
    line,
    use: 'http',
    ...placeOf(text),
    connections: numbersIn(text, FLEET)?.[0] ?? null,
    rate: parseNumber(rate) ?? null,
    figures: {
      ...NO_FIGURES,
      ...{ seconds, events, errors: { total: errors, byCode }, errorRate: errors / (events + errors) },
      tps: Number(((repliesPerSecond * events) / Number(replies)).toFixed(2)),
      latencyMs: latencyOf(text),
    },
    series: [],
    warnings: errors ? [failure] : [],
  };
}

export const readWrk = (lines: string[]): (LoggedRun | Skipped)[] =>
  stretchesOf(lines).flatMap((stretch) => runOf(stretch) ?? []);
