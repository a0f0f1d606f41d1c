// Splits a sysbench command line into its script, its command and its flags.
import { invalid } from '../../shared/base/errors.ts';
import { shown } from '../../shared/base/input/fields.ts';
import { suggest } from '../../shared/base/input/suggest.ts';

export const SCRIPTS = [
  'oltp_read_write',
  'oltp_read_only',
  'oltp_write_only',
  'oltp_point_select',
  'oltp_update_index',
  'oltp_update_non_index',
  'oltp_delete',
  'oltp_insert',
  'select_random_points',
  'select_random_ranges',
  'bulk_insert',
];
/** sysbench 0.4's one database test. */
export const LEGACY_SCRIPT = 'oltp';

const COMMANDS = ['prepare', 'run', 'cleanup', 'help'] as const;

/** sysbench 0.5's scripts, and those that took their place. */
const SUCCESSORS = new Map([
  ['oltp', 'oltp_read_write'],
  ['parallel_prepare', 'oltp_read_write'],
  ['oltp_simple', 'oltp_point_select'],
  ['select', 'oltp_point_select'],
  ['insert', 'oltp_insert'],
  ['delete', 'oltp_delete'],
  ['update_index', 'oltp_update_index'],
  ['update_non_index', 'oltp_update_non_index'],
]);

export interface CommandLine {
  script: string;
  command: (typeof COMMANDS)[number];
  /** By name, with dashes. A flag with no value is `on`. */
  flags: Map<string, string>;
}

function scriptOf(typed: string): string {
  const name = typed.replace(/^.*[\\/]/, '').replace(/\.lua$/, '');
  if (SCRIPTS.includes(name) || typed === LEGACY_SCRIPT) return name;
  if (['cpu', 'memory', 'fileio', 'threads', 'mutex'].includes(name)) {
    throw invalid(
      `sysbench's ${name} test loads no database, so dbswarm cannot run it. Use sysbench itself.`,
    );
  }
  const successor = SUCCESSORS.get(name);
  if (successor)
    throw invalid(
      `${name}.lua is a script of sysbench 0.5. Use ${successor}, with --tables and --table-size.`,
    );
  if (typed.endsWith('.lua') || /[\\/]/.test(typed)) {
    throw invalid(
      `dbswarm runs no Lua, so it cannot run ${shown(typed)}. Write its statements as the sql workload of a job file.`,
    );
  }
  throw invalid(`sysbench has no script ${shown(typed)}. ${suggest(typed, SCRIPTS)}`);
}

/** A paste may bring the program's name, line continuations, and dashes that an editor has made long. */
export const tidyArguments = (args: string[], program: RegExp): string[] =>
  args
    .map((arg) =>
      arg
        .replace(/^\s+/, '')
        .replace(/^[–—]-?(?=\w{2})/, '--')
        .replace(/^–/, '-'),
    )
    .filter((arg, index) => !['', '\\'].includes(arg.trim()) && !(index === 0 && program.test(arg)));

export function parseCommandLine(args: string[]): CommandLine | undefined {
  const flags = new Map<string, string>();
  const words: string[] = [];
  const isWord = (arg: string): boolean => [...COMMANDS, ...SCRIPTS].includes(arg) || arg.endsWith('.lua');
  const rest = tidyArguments(args, /(^|\/)sysbench$/);
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    const [next] = rest;
    if (name === undefined) words.push(arg);
    // "--workers 4" is how dbswarm's own flags are written.
    else
      flags.set(
        name.replaceAll('_', '-'),
        value ?? (next && !next.startsWith('-') && !isWord(next) ? (rest.shift() as string) : 'on'),
      );
  }

  const test = flags.get('test');
  flags.delete('test');
  const [typed, command, ...extra] = test === undefined ? words : [test, ...words];
  if (typed === undefined || typed === 'help' || flags.has('h')) return undefined;
  if (COMMANDS.some((known) => known === typed))
    throw invalid(`Name a script before "${typed}", such as oltp_read_write.`);
  const script = scriptOf(typed);
  if (flags.delete('help')) return { script, command: 'help', flags };
  if (command === 'prewarm' || command === 'warmup')
    throw invalid(`dbswarm has no ${command} command. Add --warmup-time=SECONDS to run.`);
  const known = COMMANDS.find((candidate) => candidate === command);
  if (!known || extra.length)
    throw invalid(
      'After the script comes one command: prepare, run, cleanup or help. Flags are written --name=value.',
    );
  return { script, command: known, flags };
}
