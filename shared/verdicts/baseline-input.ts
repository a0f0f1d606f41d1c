import * as z from 'zod';
import { closed, refuse, text, whole } from '../input/fields.ts';
import { labels } from '../jobs/labels.ts';

const DEFAULT_LAST = 10;
export const MOST_BASELINE_JOBS = 30;

/** From the short forms "ID" and "key=value,key=value". */
export function expandBaseline(input: string): object {
  if (!input.includes('=')) return { job: input };
  const pairs = input.split(/,(?=\s*[\w./-]+=)/).map((pair) => pair.trim().split(/=(.*)/s, 2));
  return { labels: Object.fromEntries(pairs) };
}

export type BaselineChoice = { job: string } | { labels: Record<string, string>; last: number };

export const baselineInput = z
  .preprocess(
    (input) => (typeof input === 'string' ? expandBaseline(input) : input),
    closed({
      job: text(64).optional().describe('The id of a stored job'),
      labels: labels.optional().describe('Of stored jobs. All must match'),
      last: whole(1, MOST_BASELINE_JOBS)
        .optional()
        .describe(`How many of the newest such jobs. Default: ${DEFAULT_LAST}`),
    }).transform(({ job, labels: wanted, last }, context): BaselineChoice => {
      if (job && !wanted && !last) return { job: job.trim().toUpperCase() };
      if (!job && wanted && Object.keys(wanted).length) return { labels: wanted, last: last ?? DEFAULT_LAST };
      return refuse(context, 'takes either "job", or "labels" with an optional "last".');
    }),
  )
  .meta({ takesText: true });
