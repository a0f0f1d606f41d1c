import { invalid } from '../../../base/errors.ts';
import { excerpt } from '../../../base/text/format.ts';
import { addressOf, decode, isRdsHost, isRdsProxy, nodeName, unwrap } from '../address.ts';
import type { MysqlNode, MysqlTarget, ParsedTarget, Target, TlsMode } from '../target.ts';
import type { TargetInput } from '../target-input.ts';
import { besides, commonOf, refuseKeys, type TargetProtocol } from './protocol.ts';

export interface MysqlUrl {
  host: string;
  port: number;
  user: string;
  password: string | undefined;
  database: string;
  tlsMode: TlsMode | undefined;
}

const FORM = 'mysql://user:password@host:3306/database';

const SCHEME = /^(?:jdbc:)?(?:mysql|mariadb)2?(?:\+\w+)?:\/\/(.*)$/is;

/** As the drivers of other languages spell each mode. */
const TLS_WORDS: [RegExp, TlsMode][] = [
  [/^(disabled?|false)$/i, 'disabled'],
  [/^(required?|true)$/i, 'required'],
  [/^verify[-_]ca$/i, 'verify-ca'],
  [/^verify[-_](identity|full)$/i, 'verify-identity'],
];

/**
 * Split by hand, at the last `@`, because the URL class cuts a password at its first `#`, `/` or `?`.
 * Messages never repeat the URL, which holds the password.
 */
export function parseMysqlUrl(pasted: string, fallbackUser?: string): MysqlUrl {
  const rest = SCHEME.exec(unwrap(pasted))?.[1];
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
  url.tlsMode = TLS_WORDS.find(([words]) => words.test(value))?.[1];
  // PREFERRED is left out on purpose: one side of a comparison could use TLS unnoticed.
  if (!url.tlsMode) throw invalid('ssl-mode must be disabled, required, verify-ca or verify-identity.');
}

function parseMysqlTarget(targetName: string, input: TargetInput): ParsedTarget {
  refuseKeys(input, ['headers'], 'a MySQL');
  const { password: inUrl, tlsMode, ...first } = parseMysqlUrl(input.url, input.secretArn ? '' : undefined);
  const password = input.password ?? inUrl;
  if ([password !== undefined, input.secretArn, input.iamAuth].filter(Boolean).length > 1) {
    throw invalid('Give one way to log in: a password, secretArn or iamAuth.');
  }
  if (input.shards && input.replicas) throw invalid('A target can have shards or replicas, not both.');

  const passwords: Record<string, string> = {};
  const nodes = (given: string[] = []): MysqlNode[] => {
    const all = given.map((server) => {
      const url = server.includes('://')
        ? server
        : `mysql://${unwrap(server)}/${encodeURIComponent(first.database)}`;
      const { password: own, tlsMode: ownMode, ...node } = parseMysqlUrl(url, first.user);
      if (ownMode && ownMode !== common.tls.mode)
        throw invalid(
          `${addressOf(node)} asks for TLS mode ${ownMode}, and all of this target's servers use ${common.tls.mode}.`,
        );
      if (own !== undefined) passwords[nodeName(node)] = own;
      return node;
    });
    return besides(first, all, nodeName);
  };
  const isVerified = input.tls?.ca || input.iamAuth || isRdsHost(first.host);
  const common = commonOf(targetName, input, tlsMode ?? (isVerified ? 'verify-identity' : 'disabled'));
  if (input.iamAuth && common.tls.mode === 'disabled')
    throw invalid('iamAuth sends its token in the clear, so it needs TLS.');
  const login = first.user && `${encodeURIComponent(first.user)}@`;
  const target: Target = {
    ...common,
    protocol: 'mysql',
    url: `mysql://${login}${addressOf(first)}/${encodeURIComponent(first.database)}`,
    ...first,
    allowCustomSql: input.allowCustomSql ?? true,
    allowServerChanges: input.allowServerChanges ?? false,
    secretArn: input.secretArn ?? null,
    iamAuth: input.iamAuth ?? false,
    pooled: input.pooled ?? isRdsProxy(first.host),
    shards: nodes(input.shards),
    replicas: nodes(input.replicas),
  };
  return { target, secret: { password, passwords } };
}

export const mysql: TargetProtocol<MysqlTarget> = {
  speaks: 'sql',
  called: 'a MySQL',
  takes: 'a database, so it takes a SQL workload',
  ownsUrl: (url) => SCHEME.test(unwrap(url)),
  describeUrl(url) {
    const { host, port, database, user, tlsMode } = parseMysqlUrl(url);
    const identity = [host, port, database, user, tlsMode];
    return {
      host,
      port,
      place: database,
      identity,
      namesTls: Boolean(tlsMode),
      hasSecretPart: false,
      headerNames: [],
    };
  },
  parseTarget: parseMysqlTarget,
  describe: (target) => ({
    servers: [target, ...target.shards, ...target.replicas],
    replicas: target.replicas,
    databases: [target.database],
    dataPlaces: [target, ...target.shards].map(nodeName),
    headerNames: [],
    refusesCustomSql: !target.allowCustomSql,
    queryHash: null,
  }),
};
