import { createHash, randomBytes } from 'node:crypto';
import * as z from 'zod';

/** Each role may do all that the ones before it may. */
export const ROLES = ['read', 'run', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export const keyInfo = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  createdAt: z.string(),
});
export type KeyInfo = z.output<typeof keyInfo>;

export interface StoredKey extends KeyInfo {
  hash: string;
}

export const generateKey = (): string => `dbs_${randomBytes(32).toString('base64url')}`;

/** Keys are 256 random bits, so a fast hash is enough. */
export const hashKey = (key: string): string => createHash('sha256').update(key).digest('hex');

export const keyIdOf = (hash: string): string => hash.slice(0, 16);
