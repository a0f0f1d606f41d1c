// Reads a MySQL URL as the common drivers write it. Messages never repeat the URL, which holds the password.
import { invalid } from '../../../base/errors.ts';
import { ON } from '../../../base/input/option-rules.ts';
import type { Warning } from '../../warning.ts';
import { decode, unwrap } from '../address.ts';
import type { MysqlNode, TlsMode } from '../target.ts';
import { readParameters, type UrlParameters } from '../url-parameters.ts';
import { MYSQL_PARAMETERS } from './mysql-parameters.ts';

export interface MysqlUrl {
  node: MysqlNode;
  socket: string | undefined;
  password: string | undefined;
  /** The password as it stands in the URL. */
  typedPassword: string | undefined;
  tlsMode: TlsMode | undefined;
  /** The parameter that turned TLS on, if its own driver would check the certificate too. */
  uncheckedBy: string | undefined;
  warnings: Warning[];
}

const FORM = 'mysql://user:password@host:3306/database';

const SCHEME = /^(?:(?:jdbc|r2dbc):)?(?:aws-wrapper:)?(?:mysql|mariadb)2?(?:\+\w+|:[a-z]+)?:\/\//i;
/** Go's driver has no scheme, and puts the address in brackets. */
const GO_ADDRESS = /@(tcp[46]?|unix)\(([^()]*)\)(?=\/[^@]*$)/;

export const isMysqlUrl = (pasted: string): boolean =>
  SCHEME.test(unwrap(pasted)) || (GO_ADDRESS.test(unwrap(pasted)) && !/^\w+:\/\//.test(unwrap(pasted)));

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

function tlsOf({ settings }: UrlParameters): Pick<MysqlUrl, 'tlsMode' | 'uncheckedBy'> {
  const isOn = (setting: string): boolean => ON.test(settings.get(setting)?.value ?? '');
  if (isOn('sslDisabled')) return { tlsMode: 'disabled', uncheckedBy: undefined };
  const given = ['sslMode', 'sslAccept', 'tls', 'useSsl'].map((name) => settings.get(name)).find(Boolean);
  const named = given && tlsModeCalled(decode(given.value));
  if (given && !named) {
    throw invalid(
      `The URL's ${given.name} names no TLS mode of dbswarm's, which uses TLS always or never. In its place, ssl-mode must be disabled, required, verify-ca or verify-identity.`,
    );
  }
  const checked = isOn('verifiesIdentity') ? 'verify-identity' : isOn('verifiesCa') ? 'verify-ca' : undefined;
  // As in Connector/J, a mode overrules the older switches.
  const tlsMode = settings.has('sslMode') || (named && named !== 'required') ? named : (checked ?? named);
  const isUnchecked = tlsMode === 'required' && given === settings.get('tls') && isOn('tls');
  return { tlsMode, uncheckedBy: isUnchecked ? `${given?.name}=${given?.value}` : undefined };
}

function placeOf(text: string): { host: string; port: number; database: string; query: string } {
  const place = /^(?:\[([\da-f:.]+)\]|([\w.-]*))(?::(\d+))?(?:\/([^/?]*)\/?)?(?:\?(.*))?$/i.exec(text);
  if (!place) {
    throw invalid(
      /^[\w.:-]+(,[\w.:-]+)+\//.test(text)
        ? 'The URL has several hosts. Keep one, and give the others to "dbswarm target add" with --shard or --replica.'
        : `The URL's host, port or database cannot be read. It must look like ${FORM}.`,
    );
  }
  const [, ipv6, host = ipv6 ?? '', port = '3306', database = '', query = ''] = place;
  if (Number(port) < 1 || Number(port) > 65_535) throw invalid("The URL's port must be from 1 to 65535.");
  return { host: host.toLowerCase(), port: Number(port), database, query };
}

/** Split by hand, at the last `@`, because the URL class cuts a password at its first `#`, `/` or `?`. */
export function parseMysqlUrl(pasted: string, fallbackUser?: string): MysqlUrl {
  if (!isMysqlUrl(pasted))
    throw invalid(`A target's URL must look like ${FORM}, or begin with http:// or https://.`);
  const [, network, address] = GO_ADDRESS.exec(unwrap(pasted)) ?? [];
  const rest = unwrap(pasted)
    .replace(SCHEME, '')
    .replace(GO_ADDRESS, () => (network === 'unix' ? '@' : `@${address}`));
  // JDBC puts the login in the query, where an `@` is no separator.
  const at = /^[^@]*\?(.*[&;])?(user|username|password)=/.test(rest) ? -1 : rest.lastIndexOf('@');
  const [, login = '', loginPassword] = /^([^:]*)(?::(.*))?$/s.exec(rest.slice(0, Math.max(at, 0))) ?? [];
  const { host, port, query, ...place } = placeOf(rest.slice(at + 1));
  const parameters = readParameters(query, MYSQL_PARAMETERS);
  const given = (setting: string): string | undefined => parameters.settings.get(setting)?.value;

  const user = decode(given('user') ?? login) || fallbackUser;
  const database = decode(given('database') ?? place.database);
  const socket = network === 'unix' ? address : decode(given('socket') ?? '') || undefined;
  const typedPassword = given('password') ?? loginPassword;
  if (!host && !socket) throw invalid(`The URL names no host. It must look like ${FORM}.`);
  if (user === undefined) throw invalid(`The URL names no user. It must look like ${FORM}.`);
  if (!database) throw invalid(`The URL names no database. It must look like ${FORM}.`);
  if (socket && !socket.startsWith('/')) throw invalid("The URL's socket must be a path that starts with /.");
  return {
    node: socket ? { host: 'localhost', port: 3306, user, database } : { host, port, user, database },
    socket,
    // Go's driver takes a password as it is.
    password: typedPassword && SCHEME.test(unwrap(pasted)) ? decode(typedPassword) : typedPassword,
    typedPassword,
    ...tlsOf(parameters),
    warnings: parameters.warnings,
  };
}
