// Reads sysbench's flags, both for `dbswarm sysbench` and for the commands in an imported log.

import type * as z from 'zod';
import { validate } from '../base/input/fields.ts';
import type { Options } from '../contract/job.ts';
import { oltpWorkloads } from '../workloads/sysbench/oltp.ts';
import { singleStatementWorkloads } from '../workloads/sysbench/single-statements.ts';

export const SCRIPTS = [...oltpWorkloads, ...singleStatementWorkloads].map(({ name }) => name);
/** sysbench 0.4's one database test. */
export const LEGACY_SCRIPT = 'oltp';

export const COMMANDS = ['prepare', 'run', 'cleanup', 'help'] as const;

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

/** Flags are by name, with dashes. One with no value is `on`. */
export function splitArguments(args: string[]): { words: string[]; flags: Map<string, string> } {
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

  return { words, flags };
}

/** Hands out flags, and remembers which are left. */
export class Flags {
  readonly left: Map<string, string>;
  readonly asked = new Set<string>();

  /** In a log, a value may be a shell variable, so one that cannot be read is only unknown. */
  constructor(
    given: Map<string, string>,
    private readonly isLenient = false,
  ) {
    this.left = new Map(given);
  }

  /** The value under any of its spellings. */
  take(...names: string[]): string | undefined {
    let found: string | undefined;
    for (const name of names) {
      this.asked.add(name);
      found = this.left.get(name) ?? found;
      this.left.delete(name);
    }
    return found;
  }

  /** A mistake is reported under the flag's name as it was typed. */
  parse<Schema extends z.ZodType>(schema: Schema, ...names: string[]): z.output<Schema> | undefined {
    const typed = names.find((name) => this.left.has(name));
    const value = this.take(...names);
    if (value === undefined) return undefined;
    return this.isLenient ? schema.safeParse(value).data : validate(schema, value, `--${typed}`);
  }
}

const LEGACY_NAMES: Record<string, string> = {
  randType: 'oltp-dist-type',
  randSpecIter: 'oltp-dist-iter',
  randSpecPct: 'oltp-dist-pct',
  randSpecRes: 'oltp-dist-res',
  mysqlStorageEngine: 'mysql-table-engine',
};

export const dashed = (option: string): string =>
  option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** The flags that set a workload's option, in sysbench 0.4 and 1.0. */
export const spellingsOf = (option: string): string[] =>
  [`oltp-${dashed(option)}`, LEGACY_NAMES[option] ?? [], dashed(option)].flat();

/** The options that flags set. One whose value is unknown is there, as undefined. */
export function optionsOf(shape: z.ZodRawShape, use: string | undefined, flags: Flags): Options {
  const modeFlag = use === 'oltp_nontrx' ? 'oltp-nontrx-mode' : 'oltp-test-mode';
  const options: Options = {};
  for (const [option, schema] of Object.entries(shape)) {
    const names = option === 'mode' ? [modeFlag] : spellingsOf(option);
    const isGiven = names.some((name) => flags.left.has(name));
    const value = flags.parse(schema as z.ZodType, ...names);
    if (isGiven) options[option] = value;
  }
  return options;
}
