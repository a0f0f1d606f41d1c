import { invalid } from '../../base/errors.ts';
import { excerpt } from '../../base/text/format.ts';
import type { Target } from './target.ts';

export interface MysqlUrl {
  host: string;
  port: number;
  user: string;
  password: string | undefined;
  database: string;
  tlsMode: Target['tls']['mode'] | undefined;
}

const FORM = 'mysql://user:password@host:3306/database';

const TLS_WORDS = new Map<string, Target['tls']['mode']>([
  ['disabled', 'disabled'],
  ['disable', 'disabled'],
  ['false', 'disabled'],
  ['required', 'required'],
  ['require', 'required'],
  ['true', 'required'],
  ['verify-ca', 'verify-ca'],
  ['verify-identity', 'verify-identity'],
  ['verify-full', 'verify-identity'],
]);

/** A `%` that starts no escape is taken as typed: passwords are often pasted without encoding. */
export function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** Strips what a paste brings along. */
export const unwrap = (pasted: string): string => pasted.trim().replace(/^(["'`])(.*)\1$|^<(.*)>$/s, '$2$3');

/**
 * Split by hand, at the last `@`, because the URL class cuts a password at its first `#`, `/` or `?`.
 * Messages never repeat the URL, which holds the password.
 */
export function parseMysqlUrl(pasted: string, fallbackUser?: string): MysqlUrl {
  const rest = /^(?:jdbc:)?(?:mysql|mariadb)2?(?:\+\w+)?:\/\/(.*)$/is.exec(unwrap(pasted))?.[1];
  if (rest === undefined)
    throw invalid(`A target's URL must look like ${FORM}, or begin with http:// or https://.`);
  // JDBC puts the login in the query, where an `@` is no separator.
  const at = /^[^@]*\?(.*&)?(user|password)=/.test(rest) ? -1 : rest.lastIndexOf('@');
  const [, user = '', password] = /^([^:]*)(?::(.*))?$/s.exec(rest.slice(0, Math.max(at, 0))) ?? [];
  const place = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?(?:\/([^/?]*)\/?)?(?:\?(.*))?$/i.exec(
    rest.slice(at + 1),
  );
  if (!place) throw invalid(`The URL's host, port or database cannot be read. It must look like ${FORM}.`);
  const [, ipv6, host = ipv6 ?? '', port = '3306', database = '', query = ''] = place;

  const url: MysqlUrl = {
    host: host.toLowerCase(),
    port: Number(port),
    user: decode(user),
    password: password === undefined ? undefined : decode(password),
    database: decode(database),
    tlsMode: undefined,
  };
  for (const pair of query.split('&').filter(Boolean)) applyParameter(url, pair);
  if (!url.user && fallbackUser === undefined)
    throw invalid(`The URL names no user. It must look like ${FORM}.`);
  url.user ||= fallbackUser ?? '';
  if (url.port < 1 || url.port > 65_535) throw invalid("The URL's port must be from 1 to 65535.");
  if (!url.database) throw invalid(`The URL names no database. It must look like ${FORM}.`);
  return url;
}

function applyParameter(url: MysqlUrl, pair: string): void {
  const [, key = '', value = ''] = /^([^=]*)=?(.*)$/s.exec(pair) ?? [];
  if (key === 'user' || key === 'password') {
    url[key] = decode(value);
    return;
  }
  if (!/^(ssl[-_]?mode|ssl|usessl|tls)$/i.test(key)) {
    throw invalid(`The URL parameter "${excerpt(key, 30)}" is not supported. Only ssl-mode is.`);
  }
  url.tlsMode = TLS_WORDS.get(value.toLowerCase().replace('_', '-'));
  // PREFERRED is left out on purpose: one side of a comparison could use TLS unnoticed.
  if (!url.tlsMode) throw invalid('ssl-mode must be disabled, required, verify-ca or verify-identity.');
}
