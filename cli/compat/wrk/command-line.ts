import { invalid } from '../../../shared/base/errors.ts';
import { decimal, duration, whole } from '../../../shared/base/input/fields.ts';
import { formatCount } from '../../../shared/base/text/format.ts';
import { LIMITS } from '../../../shared/contract/limits.ts';
import { isHttpUrl, parseHttpUrl } from '../../../shared/contract/targets/protocols/http.ts';
import { targetHeaders } from '../../../shared/contract/targets/target-input.ts';
import { pastedArguments } from '../../../shared/imports/command-lines.ts';
import { Flags, splitAsGetopt } from '../../../shared/imports/flags.ts';
import { WRK, WRK_FLAGS } from '../../../shared/imports/wrk-flags.ts';
import { parseHeaders } from '../../job-from-flags.ts';
import { applyRules } from '../flag-rules.ts';

export interface WrkRun {
  url: string;
  headers: Record<string, string>;
  workers: number;
  /** They are only wrk's threads, and not a fleet that the user asked for. */
  mayResize: boolean;
  connections: number;
  duration: string;
  rate: number | undefined;
  timeout: string | undefined;
  showsLatency: boolean;
  json: boolean;
  dryRun: boolean;
  notes: string[];
}

function headersOf(lines: string[], notes: string[]): Record<string, string> {
  const headers = parseHeaders(lines);
  for (const [name, value] of Object.entries(headers)) {
    const problem = targetHeaders.safeParse({ [name]: value }).error?.issues[0];
    if (problem?.code === 'invalid_key')
      throw invalid('-H must look like "Name: value", with no space in the name.');
    if (problem) throw invalid(`-H ${name} ${problem.message}`);
  }
  for (const line of lines.filter((typed) => !/^[^:]*: /.test(typed)))
    notes.push(`wrk drops -H ${line.split(':')[0]}, which has no space after its colon. dbswarm sends it.`);
  return headers;
}

/** Undefined asks for the usage. */
export function parseCommandLine(args: string[]): WrkRun | undefined {
  const { words, flags: given } = splitAsGetopt(pastedArguments(args, WRK), WRK_FLAGS);
  const flags = new Flags(given, WRK_FLAGS);
  // Given a URL, wrk prints its version and goes on.
  if (args.length === 0 || flags.take('help') || (flags.take('version') && words.length === 0))
    return undefined;
  const notes = applyRules(flags, 'wrk');
  const [url = '', ...extra] = words;
  if (!isHttpUrl(url) || extra.length)
    throw invalid(
      'wrk takes one URL, which begins with http:// or https://. A header with a space goes in quotes.',
    );
  if (/^\w+:\/\/[^/]*\?/.test(url))
    notes.push('wrk drops a query that has no / before it. dbswarm sends it.');
  if (parseHttpUrl(url).authorization)
    notes.push("wrk ignores a URL's login. dbswarm sends it, as Basic authentication.");

  const connections = flags.parse(whole(1, LIMITS.connections), 'connections') ?? 10;
  const threads = Math.min(flags.parse(whole(1, LIMITS.connections), 'threads') ?? 2, connections);
  const workers = flags.parse(whole(1, LIMITS.workers), 'workers');
  if (connections % threads) {
    notes.push(
      `wrk gives each thread as many connections, so it opens ${formatCount(connections - (connections % threads))}. dbswarm opens all ${formatCount(connections)}.`,
    );
  }
  return {
    url,
    headers: headersOf(flags.takeAll('header'), notes),
    workers: Math.min(workers ?? threads, connections, LIMITS.workers),
    mayResize: workers === undefined,
    connections,
    duration: flags.parse(duration(100, LIMITS.durationMs), 'duration') ?? '10s',
    rate: flags.parse(decimal(0.01, LIMITS.rate), 'rate'),
    timeout: flags.parse(duration(10, 3_600_000), 'timeout'),
    showsLatency: Boolean(flags.take('latency')),
    json: Boolean(flags.take('json')),
    dryRun: Boolean(flags.take('dryRun')),
    notes,
  };
}
