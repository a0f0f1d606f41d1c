import { parseArgs } from 'node:util';
import { invalid } from '../../../shared/base/errors.ts';
import { decimal, duration, validate, whole } from '../../../shared/base/input/fields.ts';
import { excerpt } from '../../../shared/base/text/format.ts';
import { LIMITS } from '../../../shared/contract/limits.ts';
import { isHttpUrl } from '../../../shared/contract/targets/protocols/http.ts';
import { tidyArguments } from '../../../shared/imports/sysbench-flags.ts';
import { parseHeaders } from '../../job-from-flags.ts';

export interface WrkRun {
  url: string;
  headers: Record<string, string>;
  workers: number;
  connections: number;
  duration: string;
  rate: number | undefined;
  timeout: string | undefined;
  showsLatency: boolean;
  json: boolean;
  dryRun: boolean;
}

const OPTIONS = {
  threads: { type: 'string', short: 't' },
  connections: { type: 'string', short: 'c' },
  duration: { type: 'string', short: 'd' },
  header: { type: 'string', short: 'H', multiple: true },
  latency: { type: 'boolean', short: 'L' },
  timeout: { type: 'string', short: 'T' },
  rate: { type: 'string', short: 'R' },
  script: { type: 'string', short: 's' },
  u_latency: { type: 'boolean', short: 'U' },
  batch_latency: { type: 'boolean', short: 'B' },
  workers: { type: 'string' },
  json: { type: 'boolean' },
  'dry-run': { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

function split(args: string[]) {
  try {
    return parseArgs({ args: tidyArguments(args, /(^|\/)wrk2?$/), options: OPTIONS, allowPositionals: true });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const flag = excerpt(/'(-[^' ,]*)/.exec(message)?.[1] ?? 'A flag', 40);
    throw invalid(
      code === 'ERR_PARSE_ARGS_UNKNOWN_OPTION'
        ? `${flag} is not a flag of wrk. "dbswarm wrk --help" lists them.`
        : `${flag} has a value missing, or takes none.`,
    );
  }
}

/** Undefined asks for the usage. */
export function parseCommandLine(args: string[]): WrkRun | undefined {
  const { values, positionals } = split(args);
  if (args.length === 0 || values.help || values.version) return undefined;
  if (values.script !== undefined) {
    throw invalid(
      '--script cannot be honoured, because dbswarm runs no Lua. Give the method, body and variables to the http workload of a job file.',
    );
  }
  if (values.u_latency)
    throw invalid(
      '--u_latency cannot be honoured. Use --json, in which serviceMs is the uncorrected latency.',
    );
  if (values.batch_latency)
    throw invalid('--batch_latency cannot be honoured, because requests are never pipelined. Leave it out.');
  const [url = '', ...extra] = positionals;
  if (!isHttpUrl(url) || extra.length)
    throw invalid('wrk takes one URL, which begins with http:// or https://.');

  const connections = validate(whole(1, LIMITS.connections), values.connections ?? 10, '--connections');
  const workers = validate(
    whole(1, LIMITS.workers),
    values.workers ?? values.threads ?? 2,
    values.workers ? '--workers' : '--threads',
  );
  return {
    url,
    headers: parseHeaders(values.header ?? []),
    workers: Math.min(workers, connections),
    connections,
    duration: validate(duration(100, LIMITS.durationMs), values.duration ?? 10, '--duration'),
    rate: validate(decimal(0.01, LIMITS.rate).optional(), values.rate, '--rate'),
    timeout: validate(duration(10, 3_600_000).optional(), values.timeout, '--timeout'),
    showsLatency: values.latency ?? false,
    json: values.json ?? false,
    dryRun: values['dry-run'] ?? false,
  };
}
