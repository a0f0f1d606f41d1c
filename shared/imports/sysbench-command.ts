// What a pasted sysbench command says of its run. Nothing else of it is kept, since it may hold a password.

import type { Options } from '../contract/job.ts';
import { optionName } from '../planning/option-labels.ts';
import { WORKLOADS } from '../workloads/catalog.ts';
import { spellingsOf } from '../workloads/sysbench/flag-names.ts';

export interface SysbenchCommand {
  use: string | undefined;
  options: Options;
  address: string | null;
  /** Absent where a shell variable stood. */
  threads: number | undefined;
  /** It has shell variables, so it may have made several runs. */
  isLoop: boolean;
}

const OLD_NAMES: Record<string, string> = { oltpTablesCount: 'tables', numThreads: 'threads' };

function workloadOf(words: string[], flags: Map<string, string>): string | undefined {
  const script = flags.get('test') ?? words.find((word) => /^[\w./]+$/.test(word) && /_|\.lua$/.test(word));
  const name = script?.replace(/^.*\/|\.lua$/g, '');
  if (name !== 'oltp') return name && /^\w{1,64}$/.test(name) ? name : undefined;
  // 0.5's oltp.lua has the tables of 1.0, and 0.4's built-in test has its own.
  if (script !== name) return flags.get('oltpReadOnly') === 'on' ? 'oltp_read_only' : 'oltp_read_write';
  return flags.get('oltpTestMode') === 'nontrx' ? 'oltp_nontrx' : 'oltp_legacy';
}

/** Undefined for anything but a `run`. */
export function parseSysbenchCommand(text: string): SysbenchCommand | undefined {
  const words = /\bsysbench\s+(.*)/.exec(text)?.[1]?.replace(/["'`]/g, '').split(/\s+/) ?? [];
  const end = words.findIndex((word) => /^\d?[|>;&]/.test(word));
  const args = (end < 0 ? words : words.slice(0, end)).map((word) =>
    word.replace(/^[–—]/, '--').replace(/;$/, ''),
  );
  const flags = new Map<string, string>();
  for (const arg of args) {
    const [, typed, value = 'on'] = /^--([\w-]+)(?:=(.*))?$/.exec(arg) ?? [];
    if (typed) flags.set(OLD_NAMES[optionName(typed)] ?? optionName(typed), value);
  }
  if (!args.includes('run') || flags.size === 0) return undefined;

  const use = workloadOf(args, flags);
  const known = WORKLOADS.find(({ name }) => name === use)?.options.shape ?? {};
  const typed = (option: string): string | undefined =>
    option === 'mode'
      ? flags.get(use === 'oltp_nontrx' ? 'oltpNontrxMode' : 'oltpTestMode')
      : spellingsOf(option)
          .map((flag) => flags.get(optionName(flag)))
          .find(Boolean);
  const options = Object.entries(known).flatMap(([name, schema]) => {
    const given = typed(name);
    const value = given ? schema.safeParse(given).data : undefined;
    return value === undefined ? [] : [[name, value]];
  });
  // The defaults that decide what a comparison is worth. A configuration file may have changed them.
  const defaults = Object.entries(
    flags.has('configFile') ? {} : { tables: 1, tableSize: 10_000, randType: 'special' },
  );
  const address = [flags.get('mysqlHost'), flags.get('mysqlPort')].filter(Boolean).join(':');
  return {
    use,
    options: Object.fromEntries([...defaults.filter(([name]) => name in known && !typed(name)), ...options]),
    address: /^[\w.:-]+$/.test(address) ? address : null,
    threads: Number(flags.get('threads')) || undefined,
    isLoop: args.some((arg) => /^--(num-)?threads=\$/.test(arg)),
  };
}
