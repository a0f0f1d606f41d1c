import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { digest } from '../../base/digest.ts';
import { invalid } from '../../base/errors.ts';
import { closed, decimal, listOf, name, oneOf, text, toggle, whole } from '../../base/input/fields.ts';
import { validate } from '../../base/input/validate.ts';
import { LIMITS } from '../limits.ts';
import { headerName, headerValue, isHttpUrl, parseHttpUrl } from './http-url.ts';
import { parseMysqlUrl, unwrap } from './mysql-url.ts';
import {
  addressOf,
  isRdsHost,
  type MysqlNode,
  nodeName,
  type Target,
  type TargetSecret,
  TLS_MODES,
} from './target.ts';

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem)) && !pem.includes('PRIVATE KEY');
  } catch {
    return false;
  }
}

/** It is stored and shown, so it can hold no secret. The node exporter takes `collect[]`. */
function isPlainHttpUrl(url: string): boolean {
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) return false;
  return [...parsed.searchParams.keys()].every((key) => key === 'collect[]');
}

const tls = closed({
  mode: oneOf(TLS_MODES).optional(),
  ca: z
    .string()
    .max(400_000)
    .refine(isCertificate, 'must hold PEM certificates and no private key.')
    .optional(),
});

const servers = listOf(z.string().max(4000), 32).optional();

export const targetInput = closed({
  url: z.string().max(4000).describe('mysql://user:password@host:3306/database, or an http(s):// URL'),
  password: z.string().max(4000).optional().describe('Taken as it is, in place of the one in the URL'),
  secretArn: z
    .string()
    .regex(
      /^arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:\S{1,600}$/,
      'must be the ARN of a Secrets Manager secret.',
    )
    .optional()
    .describe('An RDS secret to take the user and password from, at each login'),
  iamAuth: toggle.optional().describe('Log in with an IAM token'),
  headers: z
    .record(headerName, headerValue)
    .optional()
    .describe('Sent with every HTTP request, and kept secret'),
  tls: z.preprocess((input) => (typeof input === 'string' ? { mode: input } : input), tls).optional(),
  shards: servers.describe('More servers, as host:port or URLs. Connections are spread over all'),
  replicas: servers.describe('Servers, as host:port or URLs, that take the read-only operations'),
  group: name.optional().describe('Targets that share a server, which one job at a time may load'),
  allowWrites: toggle.default(true).describe('false refuses workloads that write, and loading data'),
  allowCustomSql: toggle.optional().describe('false refuses the sql workload'),
  maxConnections: whole(1, LIMITS.connections).optional(),
  pricePerHour: decimal(0.0001, 999).optional().describe('In dollars, for transactions per dollar'),
  metricsUrl: text(2000)
    .refine(isPlainHttpUrl, 'must be an http(s):// URL with no login, and no query but collect[].')
    .optional()
    .describe("A Prometheus exporter that gives the server's CPU"),
});
type TargetInput = z.output<typeof targetInput>;

export interface ParsedTarget {
  target: Target;
  secret: TargetSecret;
}

function commonOf(targetName: string, input: TargetInput, usualMode: Target['tls']['mode']) {
  const ca = input.tls?.ca;
  const mode = input.tls?.mode ?? usualMode;
  if (ca && !mode.startsWith('verify')) {
    throw invalid(`TLS mode ${mode} checks no certificate. With a CA, use verify-ca or verify-identity.`);
  }
  return {
    name: targetName,
    tls: ca ? { mode, ca } : { mode },
    secretRef: null,
    group: input.group ?? null,
    allowWrites: input.allowWrites,
    maxConnections: input.maxConnections ?? null,
    pricePerHour: input.pricePerHour ?? null,
    metricsUrl: input.metricsUrl ?? null,
  };
}

function refuseKeys(input: TargetInput, keys: (keyof TargetInput)[], kind: string): void {
  const given = keys.find((key) => input[key] !== undefined);
  if (given) throw invalid(`${given} does not apply to ${kind} target.`);
}

/** Leaves out repeats, and the target's own server. */
const besides = <Server>(first: Server, all: Server[], nameOf: (server: Server) => string): Server[] =>
  [...new Map(all.map((server) => [nameOf(server), server])).values()].filter(
    (server) => nameOf(server) !== nameOf(first),
  );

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
    secretArn: input.secretArn ?? null,
    iamAuth: input.iamAuth ?? false,
    shards: nodes(input.shards),
    replicas: nodes(input.replicas),
  };
  return { target, secret: { password, passwords } };
}

function parseHttpTarget(targetName: string, input: TargetInput): ParsedTarget {
  refuseKeys(input, ['password', 'secretArn', 'iamAuth', 'replicas', 'allowCustomSql'], 'an HTTP');
  const { origin, isTls, host, port, path, query, authorization } = parseHttpUrl(input.url);
  const common = commonOf(targetName, input, isTls ? 'verify-identity' : 'disabled');
  if (isTls === (common.tls.mode === 'disabled'))
    throw invalid(`TLS mode ${common.tls.mode} does not go with ${origin}.`);
  const headers = { ...(authorization && { Authorization: authorization }), ...input.headers };
  const shards = (input.shards ?? []).map((server) => {
    const shard = parseHttpUrl(isHttpUrl(server) ? server : `${isTls ? 'https' : 'http'}://${server}`);
    if (shard.isTls !== isTls || shard.query || shard.authorization || !['/', path].includes(shard.path)) {
      throw invalid("An HTTP target's shards can differ from its URL only in host and port.");
    }
    return { host: shard.host, port: shard.port };
  });
  const target: Target = {
    ...common,
    protocol: 'http',
    url: origin + path,
    host,
    port,
    path,
    queryHash: query ? digest(query, 6) : null,
    headerNames: Object.keys(headers),
    shards: besides({ host, port }, shards, addressOf),
  };
  return { target, secret: { headers, query } };
}

/** Splits the body of `PUT /targets/:name` into what is stored in the table and what is secret. */
export function parseTarget(targetName: string, body: unknown): ParsedTarget {
  validate(name, targetName, "A target's name");
  const input = validate(targetInput, body, 'The target');
  return (isHttpUrl(input.url) ? parseHttpTarget : parseMysqlTarget)(targetName, input);
}
