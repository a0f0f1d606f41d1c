// Reads what sysbench 0.4, 0.5 and 1.x print, from among whatever else a file holds.

import { UNNAMED_WORKLOAD } from '../analysis/baselines/matching.ts';
import { type EventCounts, eventCountsOf, otherEventsOf } from '../analysis/comparisons/event-counts.ts';
import { amountsOf } from '../analysis/comparisons/work.ts';
import { verbOf } from '../base/sql/code.ts';
import type { Figures } from '../contract/result.ts';
import { WORKLOADS } from '../workloads/catalog.ts';
import { commandsIn } from './command-lines.ts';
import { type LoggedRun, numbersIn, pattern, type Skipped } from './logged-run.ts';
import { type Attribution, attribute, type StageReader, type Stretch, stretchesOf } from './stretches.ts';
import { parseSysbenchCommand, type SysbenchCommand } from './sysbench-command.ts';
import {
  CHECKPOINT,
  figuresOf,
  INTERVAL,
  LATENCY,
  QUERIES,
  SUMMARY,
  seriesOf,
  TRANSACTIONS,
} from './sysbench-figures.ts';
import { SYSBENCH } from './sysbench-flags.ts';

const BANNER = /sysbench v?(\d\.[\w.-]+?):?\s+(?:\(using|multi-threaded)/i;
const THREADS = pattern('Number of threads: #');
const FAIRNESS = pattern('Threads fairness:');
/** Only builds after 1.0 print it. */
const THROUGHPUT = pattern('events/s \\(eps\\):|time elapsed: #s');

/** The order in which a run prints. */
const STAGES = [BANNER, THREADS, INTERVAL, SUMMARY, QUERIES, TRANSACTIONS, LATENCY, FAIRNESS];
const [RUNNING, SUMMING_UP] = [STAGES.indexOf(INTERVAL), STAGES.indexOf(SUMMARY)];

/** A checkpoint prints a summary in the middle of a run, and interval lines may fall anywhere around it. */
function stageReader(): StageReader {
  let [lastSecond, isInCheckpoint] = [0, false];
  return (text, reached = Infinity) => {
    const isCheckpoint = CHECKPOINT.test(text);
    const stage = isCheckpoint ? RUNNING : STAGES.findIndex((form) => form.test(text));
    if (stage < 0) return undefined;
    const [second = 0] = numbersIn(text, isCheckpoint ? CHECKPOINT : INTERVAL) ?? [];
    const isLater = second > lastSecond || (second === lastSecond && (isCheckpoint || isInCheckpoint));
    const isStillRunning = isInCheckpoint || reached === RUNNING;
    const endsCheckpoint = isInCheckpoint && stage === SUMMING_UP && reached >= SUMMING_UP;
    const goesOn = stage > reached || (stage === RUNNING && isLater && isStillRunning) || endsCheckpoint;
    lastSecond = second || (goesOn ? lastSecond : 0);
    const interrupts = goesOn && isInCheckpoint && stage === RUNNING && !isCheckpoint;
    isInCheckpoint = isCheckpoint || (isInCheckpoint && goesOn && !endsCheckpoint);
    return { stage: interrupts ? reached : stage, goesOn };
  };
}

/** Undefined where the command leaves it open, or its events differ among themselves. */
function countsAskedBy({ use, options, isPartlyKnown }: SysbenchCommand): EventCounts | undefined {
  const workload = WORKLOADS.find(({ name }) => name === use);
  const shape = workload?.options.shape ?? {};
  if (!workload || !('randType' in shape) || options.otherFlags || (isPartlyKnown && 'skipTrx' in shape))
    return undefined;
  const own = Object.entries(options).filter(([name]) => name in shape && name !== 'tables');
  try {
    const plan = workload.plan(workload.options.parse(Object.fromEntries(own)), {
      dialect: 'mysql',
      connections: 1,
    });
    const verbs = plan.operations.flatMap(({ steps }) => steps.map(({ sql }) => verbOf(sql[0] ?? '')));
    const reads = verbs.filter((verb) => verb === 'SELECT').length;
    return { events: 1, attempts: 1, statements: verbs.length, reads };
  } catch {
    // Its options leave no statement to run.
    return undefined;
  }
}

/** Builds and forks of a script differ by a statement or so, and other scripts by more. */
const FORK_LEEWAY = 0.2;

function contradiction(figures: Figures, command: SysbenchCommand): string | undefined {
  const [ran, asked] = [eventCountsOf(amountsOf(figures, null)), countsAskedBy(command)];
  const fact = ran && asked && otherEventsOf(ran, asked, FORK_LEEWAY);
  return (
    fact && `The command above this run is not taken for its own: the run has ${fact} for ${command.use}.`
  );
}

type Measured = {
  stretch: Stretch<SysbenchCommand>;
  figures: Figures;
  text: string;
  threads: number | undefined;
};

function measure(stretch: Stretch<SysbenchCommand>): Measured | Skipped | undefined {
  const { line, lines } = stretch;
  const text = lines.join('\n');
  const has = (...forms: RegExp[]): boolean => forms.some((form) => form.test(text));
  const figures = figuresOf(lines);
  if (!figures) {
    if (!has(INTERVAL, SUMMARY, QUERIES) && !(has(THREADS) && has(LATENCY, /FATAL/))) return undefined;
    return {
      line,
      problem:
        'has no readable line "transactions: N (N per sec.)" at its end, so it is cut short, failed or is no database test',
    };
  }
  // One line quoted in prose is no run.
  if (!has(THREADS, SUMMARY, QUERIES, LATENCY)) return undefined;
  if (!figures.events || !Number.isFinite(figures.seconds) || !figures.seconds)
    return { line, problem: 'finished no events' };
  const [threads] = numbersIn(text, THREADS) ?? numbersIn(text, pattern('\\] (?:thds|threads): #')) ?? [];
  return { stretch, figures, text, threads };
}

function runOf(
  { stretch, figures, text, threads }: Measured,
  { command, doubt }: Attribution<SysbenchCommand>,
): LoggedRun {
  const version = BANNER.exec(text)?.[1];
  const options = { ...command?.options };
  const distribution = /Using (Special|Uniform|Gaussian|Normal) distribution/.exec(text)?.[1];
  if (distribution) options.randType = distribution.toLowerCase().replace('normal', 'gaussian');
  // Builds after 1.0 changed the default.
  else if (command?.assumesDistribution && (/^1\.[1-9]/.test(version ?? '') || THROUGHPUT.test(text)))
    delete options.randType;
  const checkpoints = {
    code: 'checkpoints_added',
    message:
      "The run's checkpoints are added up, so its figures are of the whole run, and its percentiles are unknown.",
  };
  return {
    tool: ['sysbench', version].filter(Boolean).join(' '),
    line: stretch.line,
    use: command?.use ?? UNNAMED_WORKLOAD,
    options,
    address: command?.address ?? null,
    connections: threads ?? command?.threads ?? null,
    rate: numbersIn(text, pattern('Target transaction rate: #'))?.[0] ?? command?.rate ?? null,
    figures,
    series: seriesOf(stretch.lines),
    warnings: [
      ...(doubt ? [{ code: 'command_contradicted', message: doubt }] : []),
      ...(CHECKPOINT.test(text) ? [checkpoints] : []),
    ],
  };
}

export function readSysbench(lines: string[]): (LoggedRun | Skipped)[] {
  const commands = commandsIn(lines, SYSBENCH).flatMap(({ line, args }) => {
    const command = parseSysbenchCommand(args);
    return command ? { line, command } : [];
  });
  const found = stretchesOf(lines, commands, stageReader()).flatMap((stretch) => measure(stretch) ?? []);
  const runs = found.filter((run) => 'figures' in run);
  const attributions = attribute(
    runs.map(({ stretch, figures, threads }) => ({
      stretch,
      matches: (command: SysbenchCommand) => !threads || (command.threads ?? threads) === threads,
      contradiction: (command: SysbenchCommand) => contradiction(figures, command),
    })),
  );
  return [
    ...found.filter((run) => 'problem' in run),
    ...runs.map((run, at) => runOf(run, attributions[at] ?? {})),
  ];
}
