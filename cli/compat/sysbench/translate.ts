// From sysbench's flags to a target and a job.

import type * as z from 'zod';
import type { Job } from '../../../api/client/client.ts';
import { invalid } from '../../../shared/base/errors.ts';
import { commaListOf, decimal, oneOf, text, toggle, whole } from '../../../shared/base/input/fields.ts';
import { LIMITS } from '../../../shared/contract/limits.ts';
import { addressOf } from '../../../shared/contract/targets/address.ts';
import type { TlsMode } from '../../../shared/contract/targets/target.ts';
import {
  dashed,
  Flags,
  LEGACY_SCRIPT,
  optionsOf,
  spellingsOf,
} from '../../../shared/imports/sysbench-flags.ts';
import type { SysbenchLayout } from '../../../shared/reports/sysbench-report.ts';
import { workloadNamed } from '../../../shared/workloads/catalog.ts';
import { type CommandLine, refuseRest } from './command-line.ts';

export interface SysbenchRun {
  /** A registered target's name, or what to register. */
  target: string | { url: string; password: string; shards?: string[]; tlsMode?: TlsMode; caFile?: string };
  workload: { use: string; with: Record<string, unknown> };
  job: Omit<Job, 'targets' | 'workloads'>;
  /** It ends by `events` alone, so its duration is only a bound. */
  isUntimed: boolean;
  layout: SysbenchLayout;
  json: boolean;
  dryRun: boolean;
  notes: string[];
}

/** The percentiles that the series has. */
const INTERVAL_PERCENTILES = [0, 50, 75, 90, 95, 99, 100];
/** The most that one-second intervals allow. */
const UNTIMED_SECONDS = LIMITS.intervals;

function targetOf(flags: Flags): SysbenchRun['target'] {
  const named = flags.take('target');
  if (named) return named;
  const hosts = flags.parse(commaListOf(text(255), 32), 'mysql-host') ?? ['localhost'];
  const ports = flags.parse(commaListOf(whole(1, 65_535), 32), 'mysql-port') ?? [3306];
  const [first, ...shards] = hosts.flatMap((host) => ports.map((port) => addressOf({ host, port })));
  const [user, database] = ['mysql-user', 'mysql-db'].map((name) =>
    encodeURIComponent(flags.take(name) ?? 'sbtest'),
  );
  const ssl = flags.take('mysql-ssl')?.toLowerCase().replace('_', '-');
  return {
    url: `mysql://${user}@${first}/${database}`,
    password: flags.take('mysql-password') ?? '',
    shards: shards.length ? shards : undefined,
    // The service checks it.
    tlsMode: ssl === 'on' ? 'required' : ssl === 'off' ? 'disabled' : (ssl as TlsMode),
    caFile: flags.take('mysql-ssl-ca'),
  };
}

function workloadOf(script: string, flags: Flags, notes: string[]): SysbenchRun['workload'] {
  let use = script;
  const options: Record<string, unknown> = {};
  if (script === LEGACY_SCRIPT) {
    const mode = flags.parse(oneOf(['complex', 'simple', 'nontrx']), 'oltp-test-mode') ?? 'complex';
    use = mode === 'nontrx' ? 'oltp_nontrx' : 'oltp_legacy';
    const nontrxMode = flags.parse(
      workloadNamed('oltp_nontrx').options.shape.mode as z.ZodType,
      'oltp-nontrx-mode',
    );
    options.mode = mode === 'nontrx' ? (nontrxMode ?? 'select') : mode;
    if (nontrxMode && mode !== 'nontrx')
      notes.push('--oltp-nontrx-mode has no effect without --oltp-test-mode=nontrx, as in sysbench.');
  }
  const { shape } = workloadNamed(use).options;
  if ('randType' in shape) options.randType = 'special';
  Object.assign(options, optionsOf(shape, use, flags));
  // sysbench takes these for every script, and uses them only in some.
  for (const option of Object.keys(
    workloadNamed(script === LEGACY_SCRIPT ? 'oltp_legacy' : 'oltp_read_write').options.shape,
  )) {
    if (option !== 'mode' && flags.take(...spellingsOf(option)) !== undefined)
      notes.push(`--${dashed(option)} has no effect on ${use}, as in sysbench.`);
  }
  return { use, with: options };
}

export function translate({ script, command, flags: given }: CommandLine): SysbenchRun {
  const flags = new Flags(given);
  const notes: string[] = [];
  const isLegacy = script === LEGACY_SCRIPT;
  const target = targetOf(flags);
  const workload = workloadOf(script, flags, notes);

  const seconds =
    flags.parse(decimal(0, LIMITS.durationMs / 1000), 'max-time', 'time') ?? (isLegacy ? 0 : 10);
  const events = flags.parse(whole(0, 1e12), 'max-requests', 'events') ?? (isLegacy ? 10_000 : 0);
  if (command === 'run' && !seconds && !events)
    throw invalid('--time=0 with no --events would never end. Set one of them; the longest time is 86400.');
  const intervalSeconds = flags.parse(whole(0, 3600), 'report-interval') ?? 0;
  const percentile = flags.parse(whole(0, 100), 'percentile') ?? 95;
  if (intervalSeconds && !INTERVAL_PERCENTILES.includes(percentile)) {
    throw invalid(
      `--percentile=${percentile} cannot be honoured with --report-interval. Use ${INTERVAL_PERCENTILES.join(', ')}.`,
    );
  }
  const seed = flags.parse(whole(0, Number.MAX_SAFE_INTEGER), 'rand-seed') || undefined;
  const job = {
    name: `sysbench ${script} ${command}`,
    connections: flags.parse(whole(1, LIMITS.connections), 'num-threads', 'threads') ?? 1,
    workers: flags.take('workers'),
    duration: seconds || UNTIMED_SECONDS,
    events: events || undefined,
    rate: flags.parse(decimal(0, LIMITS.rate), 'tx-rate', 'rate') || undefined,
    warmup: flags.parse(decimal(0, 3600), 'warmup-time') ?? 0,
    reportInterval: intervalSeconds || undefined,
    seed,
  };
  // Both always hold: a run goes on past any error, and ends within seconds of its time.
  flags.take('mysql-ignore-errors', 'forced-shutdown');
  const [hasHistogram = false, json = false, dryRun = false] = ['histogram', 'json', 'dry-run'].map((name) =>
    flags.parse(toggle, name),
  );
  refuseRest(flags);
  return {
    target,
    workload,
    job,
    isUntimed: !seconds,
    layout: { isLegacy, percentile, hasHistogram, hasIntervals: intervalSeconds > 0 },
    json,
    dryRun,
    notes,
  };
}
