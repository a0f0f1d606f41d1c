import { invalid } from '../../../base/errors.ts';
import type { Warning } from '../../warning.ts';
import { addressOf, isRdsHost, isRdsProxy, nodeName, unwrap } from '../address.ts';
import type { MysqlNode, MysqlTarget, ParsedTarget, Target, TlsMode } from '../target.ts';
import type { TargetInput } from '../target-input.ts';
import { isMysqlUrl, type MysqlUrl, parseMysqlUrl } from './mysql-url.ts';
import { besides, commonOf, refuseKeys, type TargetProtocol } from './protocol.ts';

function usualTlsMode({ node, tlsMode, uncheckedBy }: MysqlUrl, input: TargetInput): TlsMode {
  if (uncheckedBy && input.tls?.ca) return 'verify-identity';
  return tlsMode ?? (input.tls?.ca || input.iamAuth || isRdsHost(node.host) ? 'verify-identity' : 'disabled');
}

function warningsOf({ warnings, uncheckedBy }: MysqlUrl, input: TargetInput): Warning[] {
  if (!uncheckedBy || input.tls?.mode || input.tls?.ca) return warnings;
  const message = `With ${uncheckedBy}, dbswarm encrypts but checks no certificate, though Go's and Node's drivers do. To check it, write ssl-mode=verify-identity.`;
  return [...warnings, { code: 'tls_unchecked', message }];
}

function parseMysqlTarget(targetName: string, input: TargetInput): ParsedTarget {
  refuseKeys(input, ['headers'], 'a MySQL');
  const parsed = parseMysqlUrl(input.url, input.secretArn ? '' : undefined);
  const { node: first, socket } = parsed;
  const password = input.password ?? parsed.password;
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
      const { password: own, tlsMode: ownMode, node, socket: ownSocket } = parseMysqlUrl(url, first.user);
      if (socket || ownSocket)
        throw invalid('A target with shards or replicas cannot use a socket. Give each server as host:port.');
      if (ownMode && ownMode !== common.tls.mode)
        throw invalid(
          `${addressOf(node)} asks for TLS mode ${ownMode}, and all of this target's servers use ${common.tls.mode}.`,
        );
      if (own !== undefined) passwords[nodeName(node)] = own;
      return node;
    });
    return besides(first, all, nodeName);
  };
  const common = commonOf(targetName, input, usualTlsMode(parsed, input));
  if (input.iamAuth && common.tls.mode === 'disabled')
    throw invalid('iamAuth sends its token in the clear, so it needs TLS.');
  const login = first.user && `${encodeURIComponent(first.user)}@`;
  const query = socket ? `?socket=${socket.split('/').map(encodeURIComponent).join('/')}` : '';
  const warnings = warningsOf(parsed, input);
  const target: Target = {
    ...common,
    protocol: 'mysql',
    url: `mysql://${login}${addressOf(first)}/${encodeURIComponent(first.database)}${query}`,
    ...first,
    ...(socket && { socket }),
    ...(warnings.length > 0 && { warnings }),
    ...(input.password === undefined && password !== parsed.typedPassword && { passwordWasDecoded: true }),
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
  ownsUrl: isMysqlUrl,
  describeUrl(url) {
    const { node, socket, tlsMode } = parseMysqlUrl(url);
    const { host, port, database, user } = node;
    const identity = [host, port, database, user, tlsMode, ...(socket ? [socket] : [])];
    return {
      host,
      port,
      socket,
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
