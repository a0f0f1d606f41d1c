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
