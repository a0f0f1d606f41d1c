import * as z from 'zod';

export const progress = z.object({
  phase: z.enum([
    'queued',
    'checking',
    'loading',
    'indexing',
    'connecting',
    'warmup',
    'measuring',
    'cooldown',
    'cancelling',
    'done',
  ]),
  message: z.string(),
  fraction: z.number().describe('Of the load while loading, else of all trials'),
  trialsDone: z.number(),
  trialsTotal: z.number(),
  cell: z.string().nullable(),
  tps: z.number().nullable().describe('In the latest interval'),
  p95Ms: z.number().nullable(),
  notAnsweringMs: z.number().nullable().describe('How long no event has succeeded, while an outage lasts'),
});
export type Progress = z.output<typeof progress>;
