// A target that is a SQL server, whatever its engine.

import { invalid } from '../../../base/errors.ts';
import type { Warning } from '../../warning.ts';
import { addressOf, isRdsHost, isRdsProxy, nodeName, unwrap } from '../address.ts';
import type { ParsedTarget, SqlNode, SqlTarget, TlsMode } from '../target.ts';
import type { TargetInput } from '../target-input.ts';
import { besides, commonOf, refuseKeys, type TargetProtocol } from './protocol.ts';
import type { SqlUrl } from './sql-url.ts';

interface SqlEngine extends Pick<TargetProtocol, 'called' | 'ownsUrl' | 'library'> {
  /** It is also the scheme of a stored URL. */
  protocol: SqlTarget['protocol'];
  parseUrl(url: string, fallbackUser?: string): SqlUrl;
  /** Takes the socket's path, percent-encoded. */
  socketQuery(socket: string): string;
  /** The URL parameter that has a certificate checked in full. */
  verifying: string;
}

function usualTlsMode({ node, tlsMode, uncheckedBy }: SqlUrl, input: TargetInput): TlsMode {
  if (uncheckedBy && input.tls?.ca) return 'verify-identity';
  return tlsMode ?? (input.tls?.ca || input.iamAuth || isRdsHost(node.host) ? 'verify-identity' : 'disabled');
}

function warningsOf(engine: SqlEngine, { warnings, uncheckedBy }: SqlUrl, input: TargetInput): Warning[] {
  if (!uncheckedBy || input.tls?.mode || input.tls?.ca) return warnings;
  const message = `With ${uncheckedBy}, dbswarm encrypts but checks no certificate, though Go's and Node's drivers do. To check it, write ${engine.verifying}.`;
  return [...warnings, { code: 'tls_unchecked', message }];
}

function parseSqlTarget(engine: SqlEngine, targetName: string, input: TargetInput): ParsedTarget {
  refuseKeys(input, ['headers'], engine.called);
  const parsed = engine.parseUrl(input.url, input.secretArn ? '' : undefined);
  const { node: first, socket } = parsed;
  const password = input.password ?? parsed.password;
  if ([password !== undefined, input.secretArn, input.iamAuth].filter(Boolean).length > 1) {
    throw invalid('Give one way to log in: a password, secretArn or iamAuth.');
  }
  if (input.shards && input.replicas) throw invalid('A target can have shards or replicas, not both.');

  const passwords: Record<string, string> = {};
  const nodes = (given: string[] = []): SqlNode[] => {
    const all = given.map((server) => {
      const url = server.includes('://')
        ? server
        : `${engine.protocol}://${unwrap(server)}/${encodeURIComponent(first.database)}`;
      const { password: own, tlsMode: ownMode, node, socket: ownSocket } = engine.parseUrl(url, first.user);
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
  const query = socket ? engine.socketQuery(socket.split('/').map(encodeURIComponent).join('/')) : '';
  const warnings = warningsOf(engine, parsed, input);
  const target: SqlTarget = {
    ...common,
    protocol: engine.protocol,
    url: `${engine.protocol}://${login}${addressOf(first)}/${encodeURIComponent(first.database)}${query}`,
    ...first,
    ...(socket && { socket }),
    ...(warnings.length > 0 && { warnings }),
    ...(input.password === undefined && password !== parsed.typedPassword && { passwordWasDecoded: true }),
    allowCustomSql: input.allowCustomSql ?? true,
    allowServerChanges: input.allowServerChanges ?? false,
    allowDataChanges: input.allowDataChanges ?? false,
    secretArn: input.secretArn ?? null,
    iamAuth: input.iamAuth ?? false,
    pooled: input.pooled ?? isRdsProxy(first.host),
    shards: nodes(input.shards),
    replicas: nodes(input.replicas),
  };
  return { target, secret: { password, passwords } };
}

export const sqlProtocol = (engine: SqlEngine): TargetProtocol<SqlTarget> => ({
  speaks: 'sql',
  called: engine.called,
  dialect: engine.protocol,
  library: engine.library,
  takes: 'a database, so it takes a SQL workload',
  ownsUrl: engine.ownsUrl,
  describeUrl(url) {
    const { node, socket, tlsMode } = engine.parseUrl(url);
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
  parseTarget: (name, input) => parseSqlTarget(engine, name, input),
  describe: (target) => ({
    servers: [target, ...target.shards, ...target.replicas],
    replicas: target.replicas,
    databases: [target.database],
    dataPlaces: [target, ...target.shards].map(nodeName),
    headerNames: [],
    refusesCustomSql: !target.allowCustomSql,
    queryHash: null,
  }),
});
