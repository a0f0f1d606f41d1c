// Cuts a log into the stretches that runs printed, and finds the command of each.
import { isDeepStrictEqual } from 'node:util';

/** Each later run is held against them all. */
const MOST_LOOPS = 20;

export interface Stretch<Command> {
  /** Where it begins, from 1. */
  line: number;
  lines: string[];
  /** Those since the stretch before, or that one's if they are loops. */
  before: Command[];
  after: Command[];
}

/** Given a line and the stage that the open stretch has reached, if there is one. Undefined for a line of no stage. */
export type StageReader = (text: string, reached?: number) => { stage: number; goesOn: boolean } | undefined;

/** A command, or a line that cannot follow those before it, begins the next run. */
export function stretchesOf<Command extends { isLoop: boolean }>(
  lines: string[],
  commands: { line: number; command: Command }[],
  stageOf: StageReader,
): Stretch<Command>[] {
  const stretches: Stretch<Command>[] = [];
  let waiting: Command[] = [];
  let [next, reached] = [0, undefined as number | undefined];
  for (const [index, text] of lines.entries()) {
    for (let found = commands[next]; found?.line === index + 1; found = commands[++next])
      waiting.push(found.command);
    const read = stageOf(text, reached);
    if (read && (!read.goesOn || waiting.length)) {
      const before = waiting.length
        ? waiting
        : (stretches
            .at(-1)
            ?.before.filter(({ isLoop }) => isLoop)
            .slice(-MOST_LOOPS) ?? []);
      waiting = [];
      stretches.push({ line: index + 1, lines: [], before, after: waiting });
    }
    reached = read?.stage ?? reached;
    stretches.at(-1)?.lines.push(text);
  }
  return stretches;
}

export interface Candidate<Command> {
  stretch: Stretch<Command>;
  /** Whether the command has what the run printed of its own flags, such as its threads. */
  matches(command: Command): boolean;
  /** Why the run's figures cannot be that command's. */
  contradiction?(command: Command): string | undefined;
}

export interface Attribution<Command> {
  command?: Command | undefined;
  /** Why the command above the run was not taken. */
  doubt?: string | undefined;
}

/** Of several commands in a row, any may be the one that ran. */
function choose<Command>(
  { matches, contradiction }: Candidate<Command>,
  among: Command[],
): Attribution<Command> {
  const [first, ...others] = among.filter(matches);
  if (!first || !others.every((other) => isDeepStrictEqual(other, first))) return {};
  const doubt = contradiction?.(first);
  return doubt ? { doubt } : { command: first };
}

/** A command usually stands above its run. In notes, each may stand below. Where both fit, neither is taken. */
export function attribute<Command>(runs: Candidate<Command>[]): Attribution<Command>[] {
  const above = runs.map((run) => choose(run, run.stretch.before));
  const below = runs.map((run) => choose(run, run.stretch.after));
  if (runs[0]?.stretch.before.length || !below.every(({ command }) => command)) return above;
  if (above.slice(1).some(({ command }) => !command)) return below;
  return above.map((one, index) => (isDeepStrictEqual(one, below[index]) ? one : {}));
}
