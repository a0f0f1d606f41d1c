// What a wrk command in a log says of its run. Its headers and its URL may hold secrets.

import { whole } from '../base/input/fields.ts';
import { parseNumber } from '../base/input/quantities.ts';
import { excerpt } from '../base/text/format.ts';
import type { Options } from '../contract/job.ts';
import { unwrap } from '../contract/targets/address.ts';
import { CREDENTIAL_HEADER } from '../contract/targets/parse-target.ts';
import { isHttpUrl, requestTargetOf } from '../contract/targets/protocols/http.ts';
import { baseName, UNKNOWN } from './command-lines.ts';
import { Flags, splitAsGetopt } from './flags.ts';
import { withoutSecret } from './logged-run.ts';
import { WRK_FLAGS } from './wrk-flags.ts';

export interface Place {
  address: string;
  path: string;
}

export interface WrkCommand {
  place: Place | undefined;
  connections: number | undefined;
  rate: number | undefined;
  /** What it sends, beside the path. */
  options: Options;
  /** Its connections or its URL are a shell variable, so it may have made several runs. */
  isLoop: boolean;
}

export function placeOf(url: string): Place | undefined {
  if (!URL.canParse(url) || url.includes(UNKNOWN)) return undefined;
  const { path, query } = requestTargetOf(url);
  const shown = query.replace(
    /([?&][^=&]*(?:token|key|secret|pass|pwd|sig|auth|session)[^=&]*=)[^&]*/gi,
    '$1***',
  );
  return { address: new URL(url).host, path: path + shown };
}

const PLAIN_HEADER = /^(accept(-\w+)?|connection|content-type|cache-control|range)$/;

/** Host names the server, and credentials rotate, so their values do not make it other work. */
function headerText(line: string): string[] {
  const [, name, value = ''] = /^([\w-]{1,64}):\s*(.*)$/s.exec(line.toLowerCase()) ?? [];
  if (!name || name === 'host' || name === 'user-agent') return [];
  if (CREDENTIAL_HEADER.test(name)) return [name];
  return [`${name}: ${PLAIN_HEADER.test(name) ? excerpt(value) : withoutSecret(value)}`];
}

/** Undefined for prose that only names wrk. */
export function parseWrkCommand(args: string[]): WrkCommand | undefined {
  const { words, flags: given } = splitAsGetopt(args, WRK_FLAGS);
  const url = words.map(unwrap).find((word) => isHttpUrl(word) || word.startsWith(UNKNOWN));
  if (!given.some(([name]) => WRK_FLAGS.get(name)?.takesValue) && !isHttpUrl(words[0] ?? ''))
    return undefined;
  const typed = new Map(given);
  const flags = new Flags(given, WRK_FLAGS, true);
  const scriptArguments = args.includes('--') ? args.slice(args.indexOf('--') + 1).join(' ') : '';
  const script = [
    excerpt(baseName(typed.get('script') ?? '').replaceAll(UNKNOWN, '?')),
    scriptArguments && withoutSecret(scriptArguments),
    typed.get('method')?.slice(0, 10),
  ]
    .filter(Boolean)
    .join(' ');
  const sentHeaders = flags.takeAll('header').flatMap(headerText).sort().join(', ');
  return {
    place: placeOf(url ?? ''),
    connections: flags.parse(whole(1, 1e7), 'connections'),
    rate: parseNumber(flags.take('rate') ?? ''),
    options: { ...(script && { script }), ...(sentHeaders && { sentHeaders }) },
    isLoop: `${url}${typed.get('connections')}`.includes(UNKNOWN),
  };
}
