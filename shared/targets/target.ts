import * as z from 'zod';
import { digest } from '../digest.ts';

export const TLS_MODES = ['disabled', 'required', 'verify-ca', 'verify-identity'] as const;

/** A registered target as it is stored and shown. It holds no secret. */
export const target = z.object({
  name: z.string(),
  protocol: z.literal('mysql'),
  url: z.string().describe('Without the password'),
  host: z.string(),
  port: z.number(),
  user: z.string(),
  database: z.string(),
  tls: z.object({ mode: z.enum(TLS_MODES), ca: z.string().optional() }),
  secretRef: z.string().nullable().describe('Where the secret store keeps its password'),
  group: z.string().nullable(),
  allowWrites: z.boolean(),
  maxConnections: z.number().nullable(),
});
export type Target = z.output<typeof target>;

export interface TargetSecret {
  password?: string;
}

export const addressOf = ({ host, port }: { host: string; port: number }): string =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** Hashed, so that a full queue fits in one item. */
const lock = (kind: string, name: string): string => digest([kind, name], 10);

export const nameLockOf = (target: Target): string => lock('target', target.name);

/** What a job holds while it runs. Two targets at one address share a server, with or without a group. */
export function locksOf(targets: Target[]): string[] {
  const locks = targets.flatMap((target) => [
    nameLockOf(target),
    lock('address', addressOf(target).replace(/^localhost:/, '127.0.0.1:')),
    ...(target.group ? [lock('group', target.group)] : []),
  ]);
  return [...new Set(locks)];
}
