import type * as z from 'zod';
import type { Plan } from './plan.ts';

export type Options = Record<string, unknown>;

export interface Workload {
  name: string;
  summary: string;
  options: z.ZodObject;
  /** Takes what `options` has parsed. */
  plan(options: Options): Plan;
}

export function defineWorkload<Schema extends z.ZodObject>(workload: {
  name: string;
  summary: string;
  options: Schema;
  plan(options: z.output<Schema>): Plan;
}): Workload {
  return workload as Workload;
}
