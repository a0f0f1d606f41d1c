// What a sysbench command in a log says of its run. Nothing else of it is kept, since it may hold a password.

import { ruleAt } from '../base/input/option-rules.ts';
import type { Options } from '../contract/job.ts';
import { defaultOptions, workloadNamed } from '../workloads/catalog.ts';
import { baseName, UNKNOWN } from './command-lines.ts';
import type { GivenFlag } from './flags.ts';
import { withoutSecret } from './logged-run.ts';
import { flagNameIn, isWord, SYSBENCH_FLAGS, splitArguments } from './sysbench-flags.ts';
import {
  flagsFor,
  type Script,
  type SysbenchFlags,
  scriptCalled,
  takeReconnects,
  takeUnread,
  takeWorkload,
} from './sysbench-scripts.ts';

export interface SysbenchCommand {
  use: string | undefined;
  options: Options;
  /** Whether `randType` is only 1.0's default. */
  assumesDistribution: boolean;
  /** A shell variable or a configuration file may have set more. */
  isPartlyKnown: boolean;
  address: string | null;
  /** Absent where a shell variable stood. */
  threads: number | undefined;
  rate: number | undefined;
  /** Its threads are a shell variable, so it may have made several runs. */
  isLoop: boolean;
}

/** These decide what a comparison is worth, so a cell has them even at their defaults. */
const ALWAYS_KEPT: Options = {
  tables: 1,
  tableSize: 10_000,
  randType: 'special',
  mode: undefined,
  warehouses: undefined,
};

function optionsOf(script: Script, flags: SysbenchFlags, isPartlyKnown: boolean) {
  const { use, with: given } = takeWorkload(script, flags);
  const defaults = defaultOptions(workloadNamed(use));
  const assumed = Object.entries(isPartlyKnown ? {} : ALWAYS_KEPT).filter(([name]) => name in defaults);
  const known = Object.entries({ ...Object.fromEntries(assumed), ...given }).filter(
    ([name, value]) => value !== undefined && (name in ALWAYS_KEPT || value !== defaults[name]),
  );
  return { use, options: Object.fromEntries(known), assumesDistribution: !('randType' in given) };
}

/** Those that may change the work, and that no option of a workload stands for. */
function otherFlagsOf(script: Script | undefined, flags: SysbenchFlags): string {
  const changesWork = ([name, value]: GivenFlag): boolean => {
    const rule = flags.table.get(name);
    if (!rule) return script?.family !== '0.5' && !/pas|pwd|user|host|port|sock|db$/.test(name);
    return Boolean(rule.isOfScript && (!script || ruleAt(rule, value).refusal || ruleAt(rule, value).note));
  };
  return flags.left
    .filter(changesWork)
    .map(([name, value]) => `--${name}=${/^(\d{1,12}|on|off)$/.test(value) ? value : withoutSecret(value)}`)
    .sort()
    .join(' ');
}

/** As the mysql client takes it, or after a space too many. */
const mayBePassword = (arg: string, before = ''): boolean =>
  /^-p[^=]*$/.test(arg) ||
  (before.endsWith('-password=') && !isWord(arg) && !SYSBENCH_FLAGS.has(flagNameIn(arg) ?? ''));

/** Undefined for anything but a `run`. */
export function parseSysbenchCommand(typedArgs: string[]): SysbenchCommand | undefined {
  const args = typedArgs.filter((arg, index) => !mayBePassword(arg, typedArgs[index - 1]));
  const { words, flags: given } = splitArguments(args);
  const typed =
    new Map(given).get('test') ??
    words.find((word) => word !== 'run' && (isWord(word) || /^[\w./]+_\w+$/.test(word)));
  const script = typed === undefined ? undefined : scriptCalled(typed, given);
  if (!words.includes('run') || !(script || given.length)) return undefined;

  const flags = flagsFor(script, given, true);
  if (script) takeUnread(script, flags);
  const isPartlyKnown = Boolean(flags.nameOf('configFile')) || args.some((arg) => arg.startsWith(UNKNOWN));
  const ownName = /^\w{1,64}(?=\.lua$)|^\w{1,32}_\w{1,32}$/.exec(baseName(typed ?? ''))?.[0];
  const { use, options, assumesDistribution } = script
    ? optionsOf(script, flags, isPartlyKnown)
    : { use: ownName, options: {}, assumesDistribution: false };
  const [reconnectEvery, otherFlags] = [takeReconnects(flags), otherFlagsOf(script, flags)];
  const threads = flags.take('threads');
  const place = flags.take('driver') === 'pgsql' ? ['pgsqlHost', 'pgsqlPort'] : ['hosts', 'ports'];
  const address = place.flatMap((setting) => flags.take(setting) || []).join(':');
  return {
    use,
    options: {
      ...options,
      // dbswarm's workload of that name does other work.
      ...(script?.family === 'tpcc' && { script: 'tpcc.lua' }),
      ...(reconnectEvery && { reconnectEvery }),
      ...(otherFlags && { otherFlags }),
    },
    assumesDistribution,
    isPartlyKnown:
      isPartlyKnown ||
      given.some(([name, value]) => flags.table.get(name)?.isOfScript && value.includes(UNKNOWN)),
    address: /^[\w.:-]+$/.test(address) ? address : null,
    threads: Number(threads) || undefined,
    rate: Number(flags.take('rate')) || undefined,
    isLoop: threads?.includes(UNKNOWN) ?? false,
  };
}
