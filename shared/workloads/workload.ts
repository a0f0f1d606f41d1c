import type * as z from 'zod';
import type { Options } from '../contract/job.ts';
import type { Plan } from './plan.ts';

/** What a plan may depend on beside its options. */
export interface Setting {
  /** The most connections of any cell in the job. */
  connections: number;
}

interface Definition<Schema extends z.ZodObject, Parsed> {
  name: string;
  summary: string;
  options: Schema;
  /** Takes what `options` has parsed. */
  plan(options: Parsed, setting: Setting): Plan;
  /** Its SQL is the user's, which a target can forbid. */
  hasCustomSql?: boolean;
}

export type Workload = Definition<z.ZodObject, Options>;

export const defineWorkload = <Schema extends z.ZodObject>(
  workload: Definition<Schema, z.output<Schema>>,
): Workload => workload as Workload;
