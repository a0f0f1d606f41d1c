// Splits a sysbench command line into its script, command and flags. No message repeats what may be a password.

import { invalid } from '../../../shared/base/errors.ts';
import { shown } from '../../../shared/base/input/fields.ts';
import { suggest } from '../../../shared/base/input/suggest.ts';
import { baseName, pastedArguments, pastedVariables } from '../../../shared/imports/command-lines.ts';
import type { GivenFlag } from '../../../shared/imports/flags.ts';
import {
  COMMANDS,
  flagNameIn,
  isWord,
  OTHER_TESTS,
  SCRIPTS,
  SYSBENCH,
  SYSBENCH_FLAGS,
  splitArguments,
} from '../../../shared/imports/sysbench-flags.ts';
import { type Script, scriptCalled } from '../../../shared/imports/sysbench-scripts.ts';
import type { Variables } from '../libpq-tls.ts';

export interface CommandLine {
  script: Script;
  command: 'prepare' | 'prewarm' | 'run' | 'cleanup' | 'help';
  flags: GivenFlag[];
  /** The environment, under what the line sets before the program's name. */
  variables: Variables;
}

const nearestScript = (word: string): string | undefined =>
  /^Did you mean.*/.exec(suggest(word, SCRIPTS))?.[0];

function refuseStrayPassword(args: string[]): void {
  for (const [index, arg] of args.entries()) {
    if (/^-p[^=]*$/.test(arg) && !SYSBENCH_FLAGS.has(flagNameIn(arg) ?? ''))
      throw invalid("-p is a flag of the mysql client. sysbench's is --mysql-password=PASSWORD.");
    const next = args[index + 1];
    if (!flagNameIn(arg)?.endsWith('-password') || !arg.includes('=') || next === undefined) continue;
    const isFlag =
      SYSBENCH_FLAGS.has(flagNameIn(next) ?? '') || (!arg.endsWith('=') && next.startsWith('--'));
    if (isFlag || isWord(next) || scriptCalled(next, [])) continue;
    throw invalid(
      `The word after --${flagNameIn(arg)} is no script or flag. ${nearestScript(next) ?? 'If it is the password or a part of it, write the whole password right after the =, in quotes.'}`,
    );
  }
}

function refuseScript(typed: string): never {
  if (OTHER_TESTS.includes(typed))
    throw invalid(
      `sysbench's ${typed} test loads no database, so dbswarm cannot run it. Use sysbench itself.`,
    );
  if (/\.lua$|^\.{0,2}\//.test(typed)) {
    throw invalid(
      `dbswarm runs no Lua, so it cannot run ${shown(baseName(typed))}. Write its statements as the sql workload of a job file.`,
    );
  }
  const nearest = nearestScript(typed);
  throw invalid(
    nearest
      ? `sysbench has no script ${shown(typed)}. ${nearest}`
      : `The first word that is no flag must be a script. Choose from: ${SCRIPTS.join(', ')}.`,
  );
}

function commandOf({ name }: Script, typed: string | undefined): CommandLine['command'] {
  const command = COMMANDS.find((known) => known === typed);
  if (name === 'tpcc' && typed === 'check')
    throw invalid("dbswarm has no check command. Every run ends with TPC-C's consistency checks.");
  if (!command)
    throw invalid(
      'After the script comes one command: prepare, prewarm, run, cleanup or help. Flags are written --name=value.',
    );
  if (command === 'run' && name === 'oltp_common')
    throw invalid(
      'oltp_common has only what the other scripts share. Run one of them, such as oltp_read_write.',
    );
  // This script's run is what loads the tables.
  if (command === 'run' && name === 'parallel_prepare') return 'prepare';
  return command === 'warmup' ? 'prewarm' : command;
}

/** Undefined asks for the usage. */
export function parseCommandLine(pasted: string[]): CommandLine | undefined {
  const args = pastedArguments(pasted, SYSBENCH);
  refuseStrayPassword(args);
  const { words, flags: all } = splitArguments(args);
  const given = new Map(all);
  const [typed, command, ...extra] = given.has('test') ? [given.get('test'), ...words] : words;
  if (typed === undefined || typed === 'help' || given.has('h')) return undefined;
  if (COMMANDS.some((known) => known === typed))
    throw invalid(`Name a script before "${typed}", such as oltp_read_write.`);
  const script = scriptCalled(typed, all) ?? refuseScript(typed);
  const flags = all.filter(([name]) => name !== 'test');
  const variables = { ...process.env, ...pastedVariables(pasted, SYSBENCH) };
  if (given.has('help')) return { script, command: 'help', flags, variables };
  return { script, command: commandOf(script, extra.length ? undefined : command), flags, variables };
}
