// From pgbench's flags to a target and a job.

import type { Job } from '../../../api/client/client.ts';
import { invalid } from '../../../shared/base/errors.ts';
import { decimal, oneOf, whole } from '../../../shared/base/input/fields.ts';
import { LIMITS } from '../../../shared/contract/limits.ts';
import { pastedArguments, pastedVariables } from '../../../shared/imports/command-lines.ts';
import type { Flags } from '../../../shared/imports/flags.ts';
import { PGBENCH, splitPgbench, takeBuiltins } from '../../../shared/imports/pgbench-flags.ts';
import { BUILTIN_NAMES, MOST_SCALE } from '../../../shared/workloads/tpcb.ts';
import { applyRules } from '../flag-rules.ts';
import type { Variables } from '../libpq-tls.ts';
import type { PastedTarget } from '../pasted-target.ts';
import { takeTarget } from './server-flags.ts';

interface Common {
  target: PastedTarget;
  /** Of -s. A run asks the server. */
  scale: number | undefined;
  workers: string | undefined;
  json: boolean;
  dryRun: boolean;
  notes: string[];
}

export interface PgbenchLoad extends Common {
  command: 'initialize';
  options: { fillfactor: number | undefined; unlogged: boolean };
}

export interface PgbenchRun extends Common {
  command: 'run';
  options: { builtin: string; dbPsMode: 'auto' | 'disable' };
  job: Pick<Job, 'seed' | 'reconnectEvery'> & {
    connections: number;
    duration: number;
    events: number | undefined;
    rate: number | undefined;
    reportInterval: number | undefined;
  };
  /** Of -D scale, which overrules the server's. */
  definedScale: number | undefined;
  /** The tables to vacuum first. */
  vacuums: string[];
  latencyLimitMs: number | undefined;
}

const SCALE = whole(1, MOST_SCALE);

function definedScaleIn(flags: Flags): number | undefined {
  const [, value] =
    flags
      .takeAll('define')
      .map((pair) => pair.split('='))
      .findLast(([name]) => name === 'scale') ?? [];
  const { data } = SCALE.safeParse(value);
  if (value !== undefined && !data) throw invalid(`-D scale must be a whole number from 1 to ${MOST_SCALE}.`);
  return data;
}

function jobOf(flags: Flags): PgbenchRun['job'] {
  const connections = flags.parse(whole(1, LIMITS.connections), 'clients') ?? 1;
  const seconds = flags.parse(whole(1, LIMITS.durationMs / 1000), 'time');
  const each = flags.parse(whole(1, 2 ** 31 - 1), 'transactions');
  if (seconds && each) throw invalid('Give either a number of transactions with -t, or a time with -T.');
  const reportInterval = flags.parse(whole(1, 3600), 'progress');
  flags.takeWhere((rule, _, value) => rule?.sets === 'seed' && ['time', 'rand'].includes(value));
  return {
    connections,
    // With -t, it is only a bound.
    duration: seconds ?? Math.min(LIMITS.intervals * (reportInterval ?? 1), LIMITS.durationMs / 1000),
    events: seconds ? undefined : connections * (each ?? 10),
    rate: flags.parse(decimal(0.01, LIMITS.rate), 'rate'),
    reportInterval,
    seed: flags.parse(whole(0, Number.MAX_SAFE_INTEGER), 'seed'),
    reconnectEvery: flags.take('reconnects') ? 1 : undefined,
  };
}

function runOf(flags: Flags, common: Common): PgbenchRun {
  const builtin = takeBuiltins(flags);
  if (!builtin)
    throw invalid(
      `-b takes NAME or NAME@WEIGHT, and some script needs a weight. Choose from: ${BUILTIN_NAMES.join(', ')}.`,
    );
  const protocol = flags.parse(oneOf(['simple', 'extended', 'prepared']), 'protocol');
  const [job, latencyLimitMs] = [jobOf(flags), flags.parse(decimal(0.001, 3_600_000), 'latencyLimit')];
  if (protocol === 'extended')
    common.notes.push(
      '-M extended runs as -M simple: each statement is parsed and planned anew, but its values are sent in its text.',
    );
  if (job.rate && latencyLimitMs)
    common.notes.push(
      'With -R and -L, pgbench skips a transaction that is late already. dbswarm sends it, and counts it as late.',
    );
  const vacuums = !flags.take('noVacuum');
  if (vacuums && builtin !== 'select-only')
    common.notes.push('Unlike pgbench, dbswarm does not empty pgbench_history first. No script reads it.');
  const tables = ['branches', 'tellers', ...(flags.take('vacuumAll') ? ['accounts'] : [])];
  return {
    ...{ ...common, command: 'run', job, latencyLimitMs },
    options: { builtin, dbPsMode: protocol === 'prepared' ? 'auto' : 'disable' },
    definedScale: definedScaleIn(flags),
    vacuums: vacuums ? tables.map((name) => `pgbench_${name}`) : [],
  };
}

function loadOf(flags: Flags, common: Common): PgbenchLoad {
  if (flags.take('noVacuum')) common.notes.push('-n is ignored. dbswarm vacuums the tables that it loads.');
  const fillfactor = flags.parse(whole(10, 100), 'fillfactor');
  return {
    ...common,
    command: 'initialize',
    options: { fillfactor, unlogged: Boolean(flags.take('unlogged')) },
  };
}

export function parseCommandLine(
  pasted: string[],
  environment: Variables,
): PgbenchLoad | PgbenchRun | 'help' | 'version' {
  const { words, flags } = splitPgbench(pastedArguments(pasted, PGBENCH));
  if (flags.take('help') || flags.left.some(([name, value]) => name === 'builtin' && value === 'list'))
    return 'help';
  if (flags.take('version')) return 'version';
  const notes = applyRules(flags, 'pgbench');
  if (words.length + Number(Boolean(flags.nameOf('database'))) > 1)
    throw invalid(
      'pgbench takes one word that is no flag, which is the database. A password goes in PGPASSWORD.',
    );
  const common = {
    target: takeTarget(flags, words[0], { ...environment, ...pastedVariables(pasted, PGBENCH) }),
    scale: flags.parse(SCALE, 'scale'),
    workers: flags.take('workers'),
    json: Boolean(flags.take('json')),
    dryRun: Boolean(flags.take('dryRun')),
    notes,
  };
  const line = flags.take('initialize') ? loadOf(flags, common) : runOf(flags, common);
  const [left] = flags.left[0] ?? [];
  if (left)
    throw invalid(
      line.command === 'run'
        ? `--${left} goes with -i, as in pgbench.`
        : `--${left} is for a run, and cannot go with -i.`,
    );
  return line;
}
