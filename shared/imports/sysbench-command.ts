// What a pasted sysbench command says of its run. Nothing else of it is kept, since it may hold a password.

import type { Options } from '../contract/job.ts';
import { WORKLOADS } from '../workloads/catalog.ts';
import { Flags, optionsOf, splitArguments } from './sysbench-flags.ts';

export interface SysbenchCommand {
  use: string | undefined;
  options: Options;
  address: string | null;
  /** Absent where a shell variable stood. */
  threads: number | undefined;
  /** It has shell variables, so it may have made several runs. */
  isLoop: boolean;
}

function workloadOf(words: string[], flags: Map<string, string>): string | undefined {
  const script = flags.get('test') ?? words.find((word) => /^[\w./]+$/.test(word) && /_|\.lua$/.test(word));
  const name = script?.replace(/^.*\/|\.lua$/g, '');
  if (name !== 'oltp') return name && /^\w{1,64}$/.test(name) ? name : undefined;
  // 0.5's oltp.lua has the tables of 1.0, and 0.4's built-in test has its own.
  if (script !== name) return flags.get('oltp-read-only') === 'on' ? 'oltp_read_only' : 'oltp_read_write';
  return flags.get('oltp-test-mode') === 'nontrx' ? 'oltp_nontrx' : 'oltp_legacy';
}

/** Undefined for anything but a `run`. */
export function parseSysbenchCommand(text: string): SysbenchCommand | undefined {
  const all = /\bsysbench\s+(.*)/.exec(text)?.[1]?.replace(/["'`]/g, '').split(/\s+/) ?? [];
  const end = all.findIndex((word) => /^\d?[|>;&]/.test(word));
  const args = (end < 0 ? all : all.slice(0, end)).map((word) => word.replace(/;$/, ''));
  const { words, flags } = splitArguments(args);
  if (!words.includes('run') || !args.some((arg) => /^(--|[–—]-?)\w/.test(arg))) return undefined;
  // 0.5's name for it.
  const tablesCount = flags.get('oltp-tables-count');
  if (tablesCount) flags.set('tables', tablesCount);

  const use = workloadOf(words, flags);
  const known = WORKLOADS.find(({ name }) => name === use)?.options.shape ?? {};
  const typed = optionsOf(known, use, new Flags(flags, true));
  const options = Object.entries(typed).filter(([, value]) => value !== undefined);
  const threads = flags.get('threads') ?? flags.get('num-threads');
  // The defaults that decide what a comparison is worth. A configuration file may have changed them.
  const defaults = Object.entries(
    flags.has('config-file') ? {} : { tables: 1, tableSize: 10_000, randType: 'special' },
  );
  const address = [flags.get('mysql-host'), flags.get('mysql-port')].filter(Boolean).join(':');
  return {
    use,
    options: Object.fromEntries([
      ...defaults.filter(([name]) => name in known && !(name in typed)),
      ...options,
    ]),
    address: /^[\w.:-]+$/.test(address) ? address : null,
    threads: Number(threads) || undefined,
    isLoop: threads?.startsWith('$') ?? false,
  };
}
