import * as z from 'zod';

export const diagnosis = z.object({
  part: z.string().describe('What was checked'),
  outcome: z.enum(['pass', 'warn', 'fail']),
  message: z.string().describe('What was found and, unless it passed, what to do'),
});
export type Diagnosis = z.output<typeof diagnosis>;

/** Marks the target of the doctor's job: a tiny HTTP server in each worker, so that no server of the user's is loaded. */
export const OWN_SERVER_URL = 'http://each-worker.invalid/';
