// Reads what wrk and wrk2 print, from among whatever else a file holds.
import { isDeepStrictEqual } from 'node:util';
import { parseDurationMs } from '../base/input/quantities.ts';
import { plural } from '../base/text/format.ts';
import type { Warning } from '../contract/warning.ts';
import { sum } from '../stats/estimate.ts';
import type { LatencyMs } from '../stats/latency.ts';
import { commandsIn } from './command-lines.ts';
import type { LoggedRun, Skipped } from './logged-run.ts';
import { NO_FIGURES, NO_LATENCY, numbersIn, pattern, percentile } from './logged-run.ts';
import { attribute, type StageReader, type Stretch, stretchesOf } from './stretches.ts';
import { parseWrkCommand, placeOf, type WrkCommand } from './wrk-command.ts';
import { WRK } from './wrk-flags.ts';

const TIME = '([\\d.]+(?:us|ms|s|m|h))\\b';
const START = /Running \d+\w test @ [<[]?(https?:\/\/[^\s>\]]+)?/;
const FLEET = pattern('\\d+ threads and # connections');
const STATS = pattern('Thread Stats Avg');
const TOTAL = pattern(`# requests in ${TIME}`);
const RATE = pattern('Requests/sec: #');
/** The order in which a run prints. A line from an earlier stage begins the next run. */
const STAGES = [START, FLEET, STATS, TOTAL, RATE];

const stageOf: StageReader = (text, reached = Infinity) => {
  const stage = STAGES.findIndex((form) => form.test(text));
  return stage < 0 ? undefined : { stage, goesOn: stage > reached };
};

/** Requests/sec is the last figure that is read, and what follows may be prose. */
const textOf = ({ lines }: Stretch<WrkCommand>): string =>
  lines.slice(0, lines.findIndex((line) => RATE.test(line)) + 1 || undefined).join('\n');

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

function matches(text: string, { place, connections }: WrkCommand): boolean {
  const [ranPlace, ranConnections] = [placeOf(START.exec(text)?.[1] ?? ''), numbersIn(text, FLEET)?.[0]];
  // A shell cuts a URL that is not in quotes at its first &.
  const [asked, ran] = [place, ranPlace].map((some) => some && [some.address, some.path.split('?')[0]]);
  return (
    (!asked || !ran || isDeepStrictEqual(asked, ran)) &&
    (connections ?? ranConnections) === (ranConnections ?? connections)
  );
}

function runOf(stretch: Stretch<WrkCommand>, command: WrkCommand | undefined): LoggedRun | Skipped {
  const [{ line }, text] = [stretch, textOf(stretch)];
  const [, replies, time] = TOTAL.exec(text) ?? [];
  const [repliesPerSecond] = numbersIn(text, RATE) ?? [];
  if (replies === undefined || repliesPerSecond === undefined)
    return {
      line,
      problem: 'has no readable lines "N requests in" and "Requests/sec:", so it is cut short or failed',
    };

  const [refused = 0] = numbersIn(text, pattern('Non-2xx or 3xx responses: #')) ?? [];
  const socketErrors = (kind: string): number =>
    numbersIn(text, pattern(`Socket errors:[^\\n]*${kind} #`))?.[0] ?? 0;
  const sockets = ['connect', 'read', 'write'].map((kind) => [kind, socketErrors(kind)] as const);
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
    message: `wrk counted ${plural(errors, 'error')}. Throughput here counts successes only, but wrk's latencies include failed replies.`,
  };
  // wrk does not give up at its timeout, so these are among its requests already.
  const late: Warning = {
    code: 'late_replies',
    message: `wrk counted ${plural(socketErrors('timeout'), 'timeout')} among ${plural(Number(replies), 'request')}. Those were late, and are no errors. wrk may leave them out of its latencies, which are then too low.`,
  };
  const place = placeOf(START.exec(text)?.[1] ?? '') ?? command?.place;
  return {
    tool: /HdrHistogram|Thread calibration/.test(text) ? 'wrk2' : 'wrk',
    line,
    use: 'http',
    options: { ...(place && { path: place.path }), ...command?.options },
    address: place?.address ?? null,
    connections: numbersIn(text, FLEET)?.[0] ?? command?.connections ?? null,
    rate: command?.rate ?? null,
    figures: {
      ...NO_FIGURES,
      ...{ seconds, events, errors: { total: errors, byCode }, errorRate: errors / (events + errors) },
      tps: Number(((repliesPerSecond * events) / Number(replies)).toFixed(2)),
      latencyMs: latencyOf(text),
    },
    series: [],
    warnings: [...(errors ? [failure] : []), ...(socketErrors('timeout') ? [late] : [])],
  };
}

export function readWrk(lines: string[]): (LoggedRun | Skipped)[] {
  const commands = commandsIn(lines, WRK).flatMap(({ line, args }) => {
    const command = parseWrkCommand(args);
    return command ? { line, command } : [];
  });
  // One line quoted in prose is no run.
  const runs = stretchesOf(lines, commands, stageOf)
    .map((stretch) => ({ stretch, text: textOf(stretch) }))
    .filter(({ text }) => STAGES.filter((form) => form.test(text)).length > 1);
  const attributions = attribute(
    runs.map(({ stretch, text }) => ({ stretch, matches: (command: WrkCommand) => matches(text, command) })),
  );
  return runs.map(({ stretch }, at) => runOf(stretch, attributions[at]?.command));
}
