import { createHash, randomBytes } from 'node:crypto';

export const generateKey = (): string => `dbs_${randomBytes(32).toString('base64url')}`;

/** Keys are 256 random bits, so a fast hash is enough. */
export const hashKey = (key: string): string => createHash('sha256').update(key).digest('hex');

export const keyIdOf = (hash: string): string => hash.slice(0, 16);
