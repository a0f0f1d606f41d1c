// What the URLs of SQL servers have in common. Messages never repeat a URL, which holds the password.

import { invalid } from '../../../base/errors.ts';
import { ON } from '../../../base/input/option-rules.ts';
import type { Warning } from '../../warning.ts';
import { decode } from '../address.ts';
import type { SqlNode, TlsMode } from '../target.ts';
import type { UrlParameters } from '../url-parameters.ts';

export interface SqlUrl {
  node: SqlNode;
  socket: string | undefined;
  password: string | undefined;
  /** The password as it stands in the URL. */
  typedPassword: string | undefined;
  tlsMode: TlsMode | undefined;
  /** The parameter that turned TLS on, if its own driver would check the certificate too. */
  uncheckedBy: string | undefined;
  warnings: Warning[];
}

const TLS_WORDS: [RegExp, TlsMode][] = [
  [/^(disabled?|false|off|none|0)$/i, 'disabled'],
  [/^(required?|true|on|1|trust|skip-verify|accept_invalid_certs)$/i, 'required'],
  [/^(verify[-_]?ca|Amazon RDS)$/i, 'verify-ca'],
  [/^(verify[-_]?(identity|full)|strict)$/i, 'verify-identity'],
  // Node's drivers take JSON, which a shell may have stripped of its quotes.
  [/^\{\s*"?rejectUnauthorized"?\s*:\s*false\s*\}$/, 'required'],
  [/^\{\s*("?rejectUnauthorized"?\s*:\s*true)?\s*\}$/, 'verify-ca'],
];

/** PREFERRED is left out on purpose: one side of a comparison could use TLS unnoticed. */
export const tlsModeCalled = (word: string): TlsMode | undefined =>
  TLS_WORDS.find(([words]) => words.test(word))?.[1];

export function tlsOf({ settings }: UrlParameters, advice: string): Pick<SqlUrl, 'tlsMode' | 'uncheckedBy'> {
  const isOn = (setting: string): boolean => ON.test(settings.get(setting)?.value ?? '');
  if (isOn('sslDisabled')) return { tlsMode: 'disabled', uncheckedBy: undefined };
  const given = ['sslMode', 'sslAccept', 'tls', 'useSsl'].map((name) => settings.get(name)).find(Boolean);
  const named = given && tlsModeCalled(decode(given.value));
  if (given && !named) {
    throw invalid(
      `The URL's ${given.name} names no TLS mode of dbswarm's, which uses TLS always or never. In its place, ${advice}.`,
    );
  }
  const checked = isOn('verifiesIdentity') ? 'verify-identity' : isOn('verifiesCa') ? 'verify-ca' : undefined;
  // As in Connector/J, a mode overrules the older switches.
  const tlsMode = settings.has('sslMode') || (named && named !== 'required') ? named : (checked ?? named);
  const isUnchecked = tlsMode === 'required' && given === settings.get('tls') && isOn('tls');
  return { tlsMode, uncheckedBy: isUnchecked ? `${given?.name}=${given?.value}` : undefined };
}

export function placeOf(
  text: string,
  form: string,
  usualPort: number,
): { host: string; port: number; database: string; query: string } {
  const place = /^(?:\[([\da-f:.]+)\]|([\w.-]*))(?::(\d+))?(?:\/([^/?]*)\/?)?(?:\?(.*))?$/i.exec(text);
  if (!place) {
    throw invalid(
      /^[\w.:-]+(,[\w.:-]+)+\//.test(text)
        ? 'The URL has several hosts. Keep one, and give the others to "dbswarm target add" with --shard or --replica.'
        : `The URL's host, port or database cannot be read. It must look like ${form}.`,
    );
  }
  const [, ipv6, host = ipv6 ?? '', port = usualPort, database = '', query = ''] = place;
  if (Number(port) < 1 || Number(port) > 65_535) throw invalid("The URL's port must be from 1 to 65535.");
  return { host: host.toLowerCase(), port: Number(port), database, query };
}

/** Takes what follows the scheme. It splits at the last `@`, because the URL class cuts a password at its first `#`, `/` or `?`. */
export function splitLogin(text: string): { user: string; password: string | undefined; rest: string } {
  // JDBC puts the login in the query, where an `@` is no separator.
  const at = /^[^@]*\?(.*[&;])?(user|username|password)=/.test(text) ? -1 : text.lastIndexOf('@');
  const [, user = '', password] = /^([^:]*)(?::(.*))?$/s.exec(text.slice(0, Math.max(at, 0))) ?? [];
  return { user, password, rest: text.slice(at + 1) };
}
