// Lays a command line's flags over a job file. The service checks the result.
import { invalid } from '../shared/errors.ts';
import { shown } from '../shared/input/fields.ts';
import { optionName } from '../shared/jobs/workload-entry.ts';
import { parseMysqlUrl, unwrap } from '../shared/targets/mysql-url.ts';

const PLAIN_FLAGS = [
  'name',
  'connections',
  'rate',
  'workers',
  'duration',
  'events',
  'warmup',
  'cooldown',
  'reportInterval',
  'repeats',
  'dataset',
  'driver',
  'queueTimeout',
  'seed',
] as const;

export type JobFlags = Partial<
  Record<(typeof PLAIN_FLAGS)[number], string> & Record<'target' | 'workload' | 'set' | 'label', string[]>
>;

export interface TargetFlag {
  name: string;
  /** Absent for a target that is already registered. */
  url?: string;
}

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function pairs(flag: string, values: string[] = []): [string, string][] {
  return values.map((pair) => {
    const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw invalid(`${flag} takes name=value, not ${shown(pair)}.`);
    return [key.trim(), value];
  });
}

/** The same URL always gets the same name, so its cells match from job to job. */
function nameFor(url: string): string {
  const { host, port, database } = parseMysqlUrl(url);
  const name = `${host.replace(/\.[\w-]+\.[\w-]+\.rds\.amazonaws\.com$/, '')}-${port}-${database}`;
  return name
    .replace(/[^\w.-]/g, '_')
    .slice(-64)
    .replace(/^[_.-]+/, '');
}

export function parseTargetFlags(values: string[] = []): TargetFlag[] {
  const targets = values.map(unwrap).flatMap((value): TargetFlag[] => {
    if (!/[:@]/.test(value)) return value.split(',').map((name) => ({ name: name.trim() }));
    const [, name, url = value] = /^([^:=]*)=(.*)$/s.exec(value) ?? [];
    return [{ name: name ?? nameFor(url), url }];
  });
  const twin = targets.find(({ name }, index) => targets.findIndex((other) => other.name === name) !== index);
  if (twin)
    throw invalid(`Two targets are both called ${shown(twin.name)}. Name them apart, as --target NAME=URL.`);
  return targets;
}

function withOptions(entry: unknown, options: [string, string][]): unknown {
  const fields = typeof entry === 'string' ? { use: entry } : entry;
  if (!isFields(fields) || options.length === 0) return entry;
  const names = options.map(([name]) => optionName(name));
  const others = (given: unknown): [string, unknown][] =>
    Object.entries(isFields(given) ? given : {}).filter(([name]) => !names.includes(optionName(name)));
  return {
    ...fields,
    with: Object.fromEntries([...others(fields.with), ...options]),
    vary: Object.fromEntries(others(fields.vary)),
  };
}

export function jobFromFlags(file: unknown, flags: JobFlags, targets: TargetFlag[]): Fields {
  if (!isFields(file))
    throw invalid('A job file must hold keys and values, such as "targets:" and "workloads:".');
  const job = { ...file };
  for (const flag of PLAIN_FLAGS) if (flags[flag] !== undefined) job[flag] = flags[flag];
  if (targets.length) job.targets = targets.map(({ name }) => name);
  if (flags.workload) job.workloads = flags.workload.flatMap((names) => names.split(','));
  if (flags.set && job.workloads)
    job.workloads = [job.workloads].flat().map((entry) => withOptions(entry, pairs('--set', flags.set)));
  if (flags.label)
    job.labels = {
      ...(isFields(job.labels) ? job.labels : {}),
      ...Object.fromEntries(pairs('--label', flags.label)),
    };
  return job;
}
