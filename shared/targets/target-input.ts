import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { invalid } from '../errors.ts';
import { closed, name, oneOf, toggle, whole } from '../input/fields.ts';
import { validate } from '../input/validate.ts';
import { LIMITS } from '../limits.ts';
import { parseMysqlUrl } from './mysql-url.ts';
import { addressOf, type Target, type TargetSecret, TLS_MODES } from './target.ts';

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem)) && !pem.includes('PRIVATE KEY');
  } catch {
    return false;
  }
}

const tls = closed({
  mode: oneOf(TLS_MODES).optional(),
  ca: z
    .string()
    .max(200_000)
    .refine(isCertificate, 'must hold PEM certificates and no private key.')
    .optional(),
});

export const targetInput = closed({
  url: z.string().max(4000).describe('mysql://user:password@host:3306/database'),
  password: z.string().max(4000).optional().describe('Taken as it is, in place of the one in the URL'),
  tls: z.preprocess((input) => (typeof input === 'string' ? { mode: input } : input), tls).optional(),
  group: name.optional().describe('Targets that share a server, which one job at a time may load'),
  allowWrites: toggle.default(true).describe('false refuses workloads that write, and loading data'),
  maxConnections: whole(1, LIMITS.connections).optional(),
});

/** Splits the body of `PUT /targets/:name` into what is stored in the table and what is secret. */
export function parseTarget(targetName: string, body: unknown): { target: Target; secret: TargetSecret } {
  validate(name, targetName, "A target's name");
  const input = validate(targetInput, body, 'The target');
  const { host, port, user, database, password, tlsMode } = parseMysqlUrl(input.url);
  const ca = input.tls?.ca;
  const mode = input.tls?.mode ?? tlsMode ?? (ca ? 'verify-identity' : 'disabled');
  if (ca && !mode.startsWith('verify')) {
    throw invalid(`TLS mode ${mode} checks no certificate. With a CA, use verify-ca or verify-identity.`);
  }
  const target: Target = {
    name: targetName,
    protocol: 'mysql',
    url: `mysql://${encodeURIComponent(user)}@${addressOf({ host, port })}/${encodeURIComponent(database)}`,
    host,
    port,
    user,
    database,
    tls: ca ? { mode, ca } : { mode },
    secretRef: null,
    group: input.group ?? null,
    allowWrites: input.allowWrites,
    maxConnections: input.maxConnections ?? null,
  };
  return { target, secret: { password: input.password ?? password } };
}
