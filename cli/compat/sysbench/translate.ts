// From sysbench's flags to a target and a job.

import type { Job } from '../../../api/client/client.ts';
import { invalid } from '../../../shared/base/errors.ts';
import { decimal, toggle, whole } from '../../../shared/base/input/fields.ts';
import { formatDuration, plural } from '../../../shared/base/text/format.ts';
import { LIMITS } from '../../../shared/contract/limits.ts';
import { SYSBENCH_FLAGS } from '../../../shared/imports/sysbench-flags.ts';
import {
  flagsFor,
  type Script,
  type ScriptWorkload,
  type SysbenchFlags,
  takeReconnects,
  takeUnread,
  takeWorkload,
} from '../../../shared/imports/sysbench-scripts.ts';
import type { SysbenchLayout } from '../../../shared/reports/sysbench-report.ts';
import { workloadNamed } from '../../../shared/workloads/catalog.ts';
import { applyRules } from '../flag-rules.ts';
import type { PastedTarget } from '../pasted-target.ts';
import type { CommandLine } from './command-line.ts';
import { takeTarget } from './server-flags.ts';

export interface SysbenchRun {
  script: Script;
  target: PastedTarget;
  workload: ScriptWorkload;
  job: Omit<Job, 'targets' | 'workloads'>;
  /** It has no --time, so its duration is only a bound. */
  isUntimed: boolean;
  layout: SysbenchLayout;
  json: boolean;
  dryRun: boolean;
  notes: string[];
}

/** The percentiles that the series has. */
const INTERVAL_PERCENTILES = [0, 50, 75, 90, 95, 99, 100];
const MOST_EVENTS = 1e12;
const TPCC_DIFFERENCES =
  "It follows the specification, so its figures do not compare with tpcc.lua's: it has one set of tables of its own, with no foreign keys, a mix of 45/43/4/4/4, and a deliberate rollback is no error.";

function workloadOf({ script, command, flags: given }: CommandLine, flags: SysbenchFlags, notes: string[]) {
  const workload = takeWorkload(script, flags);
  if (script.family === 'tpcc') {
    const engineName = flags.nameOf('mysqlStorageEngine');
    if (!/^innodb$/i.test(flags.take('mysqlStorageEngine') ?? 'innodb'))
      throw invalid(`--${engineName} cannot be honoured for tpcc. Set the server's default_storage_engine.`);
    notes.push(
      `This runs dbswarm's tpcc on ${plural(Number(workload.with.warehouses), 'warehouse')}. ${TPCC_DIFFERENCES}`,
    );
  }
  const optionsName = flags.nameOf('tableOptions');
  if (flags.take('tableOptions') && command === 'prepare')
    throw invalid(
      `--${optionsName} cannot be honoured. Prepare without it and ALTER the tables, or prepare with sysbench.`,
    );
  if ('randType' in workloadNamed(workload.use).options.shape && !workload.with.randType) {
    workload.with.randType = 'special';
    const [newer] = given.find(([name]) => SYSBENCH_FLAGS.get(name)?.versions[0] === '1.1') ?? [];
    if (newer && command === 'run')
      notes.push(
        `--${newer} is from sysbench 1.1, whose ids are uniform by default. Here they are special, as in 1.0, unless you add --rand-type=uniform.`,
      );
  }
  return workload;
}

/** sysbench takes its scripts' common options for every script, and uses them only in some. */
function unusedOptions(script: Script, { use }: ScriptWorkload, flags: SysbenchFlags): string[] {
  const { shape } = workloadNamed(script.family === '0.4' ? 'oltp_legacy' : 'oltp_read_write').options;
  const common = [...Object.keys(shape), 'tables', 'nontrxMode', 'mysqlEngineTrx'];
  return flags
    .takeWhere((rule) => Boolean(rule?.isOfScript))
    .map(([name]) => {
      const { sets = '', versions = [] } = SYSBENCH_FLAGS.get(name) ?? {};
      if (script.family === '0.5' || (script.family !== 'tpcc' && common.includes(sets)))
        return `--${name} has no effect on ${use}, as in sysbench.`;
      const owner = versions[0] === 'tpcc' ? 'tpcc.lua' : `another script of sysbench ${versions.at(-1)}`;
      throw invalid(
        `--${name} is not a flag of ${script.name}, but of ${owner}. "${script.name} help" lists its own.`,
      );
    });
}

function lengthOf({ script, command }: CommandLine, flags: SysbenchFlags, notes: string[]) {
  const isOld = script.program !== '1.0';
  const seconds = flags.parse(decimal(0, LIMITS.durationMs / 1000), 'time') ?? (isOld ? 0 : 10);
  const typedEvents = flags.parse(decimal(0, 2 ** 64), 'events') ?? (isOld ? 10_000 : 0);
  // A number that no run reaches is how people write "no limit".
  const events = (typedEvents <= MOST_EVENTS && Math.ceil(typedEvents)) || undefined;
  const reportInterval = flags.parse(whole(0, 3600), 'reportInterval') || undefined;
  const longest = Math.min(
    LIMITS.intervals * (reportInterval ?? (events ? 1 : 60)),
    LIMITS.durationMs / 1000,
  );
  if (command === 'run' && !seconds && !events)
    notes.push(`This run goes on until you stop it with Ctrl-C, or for ${formatDuration(longest * 1000)}.`);
  return { isUntimed: !seconds, duration: seconds || longest, events, reportInterval };
}

function layoutOf(
  { program }: Script,
  hasIntervals: boolean,
  flags: SysbenchFlags,
  notes: string[],
): SysbenchLayout {
  const percentile = flags.parse(whole(0, 100), 'percentile') ?? 95;
  const intervalPercentile = INTERVAL_PERCENTILES.find((known) => known >= percentile) ?? 100;
  if (hasIntervals && intervalPercentile !== percentile)
    notes.push(
      `Interval lines give percentile ${intervalPercentile}, and only the summary --percentile=${percentile}.`,
    );
  const hasHistogram = flags.parse(toggle, 'histogram') ?? false;
  return { version: program, percentile, intervalPercentile, hasHistogram, hasIntervals };
}

export function translate(line: CommandLine): SysbenchRun {
  const { script, command } = line;
  const flags = flagsFor(script, line.flags);
  const notes = takeUnread(script, flags).map(
    ([name]) => `--${name} has no effect on the scripts of sysbench 0.5, as in sysbench.`,
  );
  notes.push(...applyRules(flags, 'sysbench'));
  const threads = flags.parse(whole(1, LIMITS.connections), 'threads') ?? 1;
  // Each thread has one server, so a run may not reach them all.
  const target = takeTarget(flags, line, command === 'run' ? threads : Infinity);
  const workload = workloadOf(line, flags, notes);
  const { isUntimed, ...length } = lengthOf(line, flags, notes);
  const job = {
    name: `sysbench ${script.name} ${command}`,
    connections: threads,
    workers: flags.take('workers'),
    ...length,
    rate: flags.parse(decimal(0, LIMITS.rate), 'rate') || undefined,
    warmup: flags.parse(decimal(0, 3600), 'warmup') ?? 0,
    seed: flags.parse(whole(0, Number.MAX_SAFE_INTEGER), 'seed') || undefined,
    reconnectEvery: takeReconnects(flags),
  };
  if (job.reconnectEvery && command === 'run')
    notes.push(
      'The report counts as reconnects only those after a lost connection. In --json, connectMs times them all.',
    );
  const layout = layoutOf(script, Boolean(job.reportInterval), flags, notes);
  const [json = false, dryRun = false] = ['json', 'dryRun'].map((name) => flags.parse(toggle, name));
  notes.push(...unusedOptions(script, workload, flags));
  return { script, target, workload, job, isUntimed, layout, json, dryRun, notes };
}
