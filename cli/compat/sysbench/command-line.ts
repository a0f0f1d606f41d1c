// Splits a sysbench command line into its script, command and flags, and refuses the flags that nothing takes.

import { invalid } from '../../../shared/base/errors.ts';
import { shown } from '../../../shared/base/input/fields.ts';
import { suggest } from '../../../shared/base/input/suggest.ts';
import { excerpt } from '../../../shared/base/text/format.ts';
import type { Flags } from '../../../shared/imports/sysbench-flags.ts';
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

/** Flags that can be honoured only at these values, and what to do otherwise. */
const FIXED: Record<string, [RegExp, string]> = {
  'db-driver': [/^mysql$/, 'dbswarm speaks only to MySQL and MariaDB.'],
  'mysql-socket': [/^$/, 'Workers connect over TCP: use --mysql-host and --mysql-port.'],
  'mysql-compression': [/^(off|0)$/, 'dbswarm does not compress. Leave it out.'],
  'mysql-ssl-cipher': [/^$/, "Limit the ciphers in the server's settings."],
  'mysql-ssl-key': [/^$/, 'dbswarm has no client certificates. Use a password.'],
  'mysql-ssl-cert': [/^$/, 'dbswarm has no client certificates. Use a password.'],
  'mysql-dry-run': [/^(off|0)$/, 'Use --dry-run, which prints the plan.'],
  'mysql-debug': [/^(off|0)$/, "Use the server's general log."],
  'db-debug': [/^(off|0)$/, 'Use --json, which has figures for each operation.'],
  debug: [/^(off|0)$/, 'Use --json for more figures.'],
  verbosity: [/^3$/, 'Use --json for more figures.'],
  validate: [/^(off|0)$/, 'dbswarm does not check rows. Leave it out.'],
  'thread-stack-size': [/^(32|64)K$/i, 'Connections are not threads here. Leave it out.'],
  'report-checkpoints': [/^$/, 'Use --report-interval.'],
  'config-file': [/^$/, 'Put its options on the command line, or write a job file.'],
  reconnect: [/^0$/, 'Connections are kept for the whole run. Leave it out.'],
  'create-table-options': [/^$/, 'Create the tables with sysbench, and run on them.'],
  'pgsql-variant': [/^$/, 'dbswarm speaks only to MySQL and MariaDB.'],
  'init-rng': [/^(on|off)$/, 'Use --rand-seed.'],
  'rand-init': [/^(on|off)$/, 'Use --rand-seed.'],
  'mysql-engine-trx': [/^(yes|auto)$/, 'Use --oltp-skip-trx=on.'],
  'myisam-max-rows': [/^$/, 'Create the table with sysbench, and run on it.'],
  'oltp-table-name': [/^sbtest$/, 'Use the sql workload of a job file for other tables.'],
  'oltp-reconnect-mode': [/^session$/, 'Connections are kept for the whole run. Leave it out.'],
  'oltp-tables-count': [/^1$/, 'Use oltp_read_write with --tables.'],
  'oltp-connect-delay': [/^0$/, 'All connections open before the run starts. Leave it out.'],
  'oltp-user-delay-min': [/^0$/, 'Use thinkTime in the sql workload of a job file, or --rate.'],
  'oltp-user-delay-max': [/^0$/, 'Use thinkTime in the sql workload of a job file, or --rate.'],
  'oltp-sp-name': [/^$/, 'CALL it from the sql workload of a job file.'],
};

export function refuseRest({ left, asked }: Flags): void {
  for (const [name, value] of left) {
    const [allowed, advice] = (Object.hasOwn(FIXED, name) && FIXED[name]) || [];
    if (allowed?.test(value)) continue;
    if (advice) throw invalid(`--${name}=${excerpt(value, 40)} cannot be honoured. ${advice}`);
    if (name.startsWith('pgsql-'))
      throw invalid(`--${name} cannot be honoured. dbswarm speaks only to MySQL and MariaDB.`);
    const nearest = suggest(
      `--${name}`,
      [...asked].map((known) => `--${known}`),
    );
    throw invalid(
      `--${excerpt(name, 60)} is not a flag that dbswarm knows for this script. ${nearest.startsWith('Did') ? nearest : '"dbswarm sysbench --help" lists them.'}`,
    );
  }
}
