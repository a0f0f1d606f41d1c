import * as z from 'zod';
import { closed, oneOf, text } from '../base/input/fields.ts';

/** Each role may do all that the ones before it may. */
export const ROLES = ['read', 'run', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export const keyInput = closed({
  name: text(100).default('unnamed').describe('Whose it is'),
  role: oneOf(ROLES),
});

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

export const caller = keyInfo.omit({ createdAt: true });
export type Caller = z.output<typeof caller>;
