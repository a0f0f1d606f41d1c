import * as z from 'zod';

/** A row of performance_schema's summary of statements. */
export const statementDigest = z.object({
  digest: z.string(),
  count: z.number().describe('Since the server started'),
  text: z.string().nullable().describe('With ? for each value. Null unless it ran within `seenWithin`'),
  sample: z.string().nullable().describe('One statement as it was sent, where the server keeps any'),
});
export type StatementDigest = z.output<typeof statementDigest>;

export const targetDigests = z.object({
  target: z.string(),
  database: z.string(),
  items: z.array(statementDigest),
});
export type TargetDigests = z.output<typeof targetDigests>;
