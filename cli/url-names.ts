// The names of targets that are given as bare URLs. Baselines go by name, so a URL must keep its name from job to job.
import { digest } from '../shared/base/digest.ts';
import { basicUser } from '../shared/contract/targets/address.ts';
import { type HttpUrl, isHttpUrl, parseHttpUrl } from '../shared/contract/targets/protocols/http.ts';
import { type MysqlUrl, parseMysqlUrl } from '../shared/contract/targets/protocols/mysql.ts';

export const parseUrl = (url: string): HttpUrl | MysqlUrl =>
  isHttpUrl(url) ? parseHttpUrl(url) : parseMysqlUrl(url);

export interface UrlNames {
  /** Host, port, and database or path. Other URLs may have the same. */
  short: string;
  /** No other URL has it, unless it differs only in its password. */
  unique: string;
  /** False with a query or an HTTP login, which leaves the short name to the URL without. */
  mayBeShort: boolean;
}

export function namesOf(url: string, prefix = ''): UrlNames {
  const parsed = parseUrl(url);
  const { host, port } = parsed;
  const [place, identity] =
    'database' in parsed
      ? [parsed.database, [host, port, parsed.database, parsed.user, parsed.tlsMode]]
      : [
          parsed.path.replace(/^\/|\/$/g, ''),
          [parsed.origin, parsed.path, parsed.query, basicUser(parsed.authorization)],
        ];
  const cut = (name: string, length: number): string => name.slice(-length).replace(/^[_.-]+/, '');
  const words = [host.replace(/\.[\w-]+\.[\w-]+\.rds\.amazonaws\.com$/, ''), port, place].filter(Boolean);
  const plain = cut(words.join('-').replace(/[^\w.-]/g, '_'), 64);
  return {
    short: prefix + plain.slice(prefix.length - 64),
    unique: prefix + cut(`${plain}-${digest(identity, 6)}`, 64 - prefix.length),
    mayBeShort: 'database' in parsed || !(parsed.query || parsed.authorization),
  };
}
