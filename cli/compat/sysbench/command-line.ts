// Splits a sysbench command line into its script, its command and its flags.

import { invalid } from '../../../shared/base/errors.ts';
import { shown, suggest } from '../../../shared/base/input/fields.ts';
import { COMMANDS, LEGACY_SCRIPT, SCRIPTS, splitArguments } from '../../../shared/imports/sysbench-flags.ts';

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

export function parseCommandLine(args: string[]): CommandLine | undefined {
  const { words, flags } = splitArguments(args);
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
