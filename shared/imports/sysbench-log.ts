// Reads what sysbench 0.4, 0.5 and 1.x print, from among whatever else a file holds.
import { isDeepStrictEqual } from 'node:util';
import { UNNAMED_WORKLOAD } from '../analysis/baselines/matching.ts';
import type { LatencyMs } from '../stats/latency.ts';
import type { LoggedRun, Skipped } from './logged-run.ts';
import { NO_FIGURES, NO_LATENCY, numbersIn, pattern, percentile } from './logged-run.ts';
import { parseSysbenchCommand, type SysbenchCommand } from './sysbench-command.ts';

const BANNER = /sysbench v?(\d\.[\w.-]+?):?\s+(?:\(using|multi-threaded)/i;
const THREADS = pattern('Number of threads: #');
const INTERVAL = pattern('\\[ #s \\] (?:thds|threads): \\d+,? tps: #');
const QUERY_RATES = pattern('r/w/o: #/#/#');
const INTERVAL_TAIL = pattern('lat \\(ms,#%\\): #');
const OLD_INTERVAL_TAIL = pattern('response time: #ms \\(#%\\)');
const SUMMARY = pattern('(?:SQL|OLTP test) statistics:');
const QUERIES = pattern('queries performed:');
const TRANSACTIONS = pattern('transactions: # \\( # per sec');
const LATENCY = pattern('Latency \\(ms\\):|per-request statistics:|response time:(?! \\d)');
const PERCENTILE = pattern('#(?:th)? percentile: #(ms|s\\b)?');
const FAIRNESS = pattern('Threads fairness:');

/** The order in which a run prints. A command, or a line from an earlier stage, begins the next run. */
const STAGES = [BANNER, THREADS, INTERVAL, SUMMARY, QUERIES, TRANSACTIONS, LATENCY, FAIRNESS];

interface Stretch {
  line: number;
  stage: number;
  lines: string[];
  commands: SysbenchCommand[];
}

function stretchesOf(lines: string[]): Stretch[] {
  const stretches: Stretch[] = [];
  let commands: SysbenchCommand[] = [];
  let continued = '';
  let lastSecond = 0;
  for (const [index, text] of lines.entries()) {
    const whole = `${continued} ${continued ? text.replace(/^\s*>/, '') : text}`;
    continued = /\\\s*$/.test(text) ? whole.replace(/\\\s*$/, '').slice(-4000) : '';
    const command = continued ? undefined : parseSysbenchCommand(whole);
    if (command) commands.push(command);

    const stage = STAGES.findIndex((form) => form.test(text));
    const [second = 0] = numbersIn(text, INTERVAL) ?? [];
    const current = stretches.at(-1);
    const goesOn = current && (stage > current.stage || (stage === current.stage && second > lastSecond));
    if (stage >= 0 && (!goesOn || commands.length)) {
      const looped = current?.commands.filter(({ isLoop }) => isLoop) ?? [];
      stretches.push({ line: index + 1, stage, lines: [], commands: commands.length ? commands : looped });
      commands = [];
    } else if (current && stage >= 0) current.stage = stage;
    lastSecond = second || lastSecond;
    stretches.at(-1)?.lines.push(text);
  }
  return stretches;
}

/** The few lines under a heading. Further on, "max:" or "read:" may be someone's prose. */
function under(lines: string[], heading: RegExp, count: number): string {
  const filled = lines.filter((line) => /[a-z]{3}/i.test(line));
  const at = filled.findIndex((line) => heading.test(line));
  return at < 0 ? '' : filled.slice(at, at + 1 + count).join('\n');
}

const toMs = (value = '', unit = 'ms'): number =>
  Number((Number(value) * (unit === 's' ? 1000 : 1)).toPrecision(12));

function latencyOf(lines: string[]): LatencyMs {
  const text = under(lines, LATENCY, 5);
  const figure = (name: string): number | null => {
    const [, value, unit] = pattern(`\\b${name}: #(ms|s\\b)?`).exec(text) ?? [];
    return toMs(value, unit) || null;
  };
  const [, rank, value, unit] = PERCENTILE.exec(text) ?? [];
  const tail = percentile(Number(rank), toMs(value, unit));
  return { ...NO_LATENCY, min: figure('min'), mean: figure('avg'), max: figure('max'), ...tail };
}

function seriesOf(lines: string[]): LoggedRun['series'] {
  const points = lines.flatMap((text) => {
    const [endSeconds, tps] = numbersIn(text, INTERVAL) ?? [];
    return endSeconds === undefined || tps === undefined ? [] : [{ text, endSeconds, tps }];
  });
  // People cut lines out, so the step is the shortest gap and not the gap before each line.
  const seconds = points.reduce(
    (least, { endSeconds }, at) => Math.min(least, endSeconds - (points[at - 1]?.endSeconds ?? 0) || least),
    Infinity,
  );
  return points.map(({ text, endSeconds, tps }) => {
    const count = (name: string): number | null => {
      const [rate] = numbersIn(text, pattern(`${name}: #`)) ?? [];
      return rate === undefined ? null : Math.round(rate * seconds);
    };
    const [read, write = 0, other = 0] =
      numbersIn(text, QUERY_RATES)?.map((rate) => Math.round(rate * seconds)) ?? [];
    const [rank = 0, ms] =
      numbersIn(text, INTERVAL_TAIL) ?? numbersIn(text, OLD_INTERVAL_TAIL)?.reverse() ?? [];
    return {
      ...{ endSeconds, seconds, events: Math.round(tps * seconds), tps },
      qps: numbersIn(text, pattern('qps: #'))?.[0] ?? null,
      queries: read === undefined ? null : { read, write, other, total: read + write + other },
      ...{ errors: null, retries: count('(?:err/s|errors)'), reconnects: count('(?:reconn/s|reconnects)') },
      ...{
        unfinished: null,
        unsent: null,
        latencyMs: { ...NO_LATENCY, ...percentile(rank, ms) },
        server: null,
      },
    };
  });
}

/** Of several commands in a row, any may be the one that ran. */
function commandOf({ commands }: Stretch, threads: number | undefined): SysbenchCommand | undefined {
  const [first, ...others] = commands.filter(
    (command) => !threads || (command.threads ?? threads) === threads,
  );
  return others.every((other) => isDeepStrictEqual(other, first)) ? first : undefined;
}

function runOf(stretch: Stretch): LoggedRun | Skipped | undefined {
  const { line, lines } = stretch;
  const text = lines.join('\n');
  const number = (source: string, within = text): number | undefined =>
    numbersIn(within, pattern(source))?.[0];
  const has = (...forms: RegExp[]): boolean => forms.some((form) => form.test(text));
  const [transactions, printedTps] = numbersIn(text, TRANSACTIONS) ?? [];
  if (transactions === undefined || printedTps === undefined) {
    if (!has(INTERVAL, SUMMARY, QUERIES) && !(has(THREADS) && has(LATENCY, /FATAL/))) return undefined;
    return {
      line,
      problem:
        'has no readable line "transactions: N (N per sec.)", so it is cut short, failed or is no database test',
    };
  }
  // One line quoted in prose is no run.
  if (!has(THREADS, SUMMARY, QUERIES, LATENCY)) return undefined;

  // Without BEGIN and COMMIT, 0.5 counts no transactions.
  const events = transactions || (number('total number of events: #') ?? 0);
  const seconds = number('(?:total time|time elapsed): #s') ?? Number((events / printedTps).toFixed(3));
  if (!events || !Number.isFinite(seconds) || !seconds) return { line, problem: 'finished no events' };
  const perSecond = (count: number): number => Number((count / seconds).toFixed(2));
  const counted = under(lines, QUERIES, 4);
  const [read, write, other] = ['read', 'write', 'other'].map((kind) => number(`\\b${kind}: #`, counted));
  const queries =
    read === undefined || write === undefined || other === undefined
      ? null
      : { read, write, other, total: read + write + other };
  // sysbench runs such an event again, and stops at any other error.
  const retries = number('(?:ignored errors|deadlocks): # \\(') ?? null;

  const threads = number('Number of threads: #');
  const command = commandOf(stretch, threads);
  const version = BANNER.exec(text)?.[1];
  const options = { ...command?.options };
  const distribution = /Using (Special|Uniform|Gaussian) distribution/.exec(text)?.[1];
  if (distribution) options.randType = distribution.toLowerCase();
  // Builds after 1.0 changed the default.
  else if (options.randType === 'special' && /^1\.[1-9]/.test(version ?? '')) delete options.randType;
  return {
    tool: ['sysbench', version].filter(Boolean).join(' '),
    line,
    use: command?.use ?? UNNAMED_WORKLOAD,
    options,
    address: command?.address ?? null,
    connections: threads ?? number('\\] (?:thds|threads): #') ?? command?.threads ?? null,
    rate: number('Target transaction rate: #') ?? null,
    figures: {
      ...NO_FIGURES,
      ...{ seconds, events, queries, retries, tps: transactions ? printedTps : perSecond(events) },
      qps: number('\\bqueries: \\d+ \\( # per sec') ?? (queries && perSecond(queries.total)),
      ...(retries !== null && { errors: { total: 0, byCode: {} }, errorRate: 0 }),
      reconnects: number('reconnects: # \\( [\\d.]+ per') ?? null,
      latencyMs: latencyOf(lines),
    },
    series: seriesOf(lines),
    warnings: [],
  };
}

export const readSysbench = (lines: string[]): (LoggedRun | Skipped)[] =>
  stretchesOf(lines).flatMap((stretch) => runOf(stretch) ?? []);
