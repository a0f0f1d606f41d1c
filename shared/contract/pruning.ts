import * as z from 'zod';
import { closed, refuse, shown, text, toggle } from '../base/input/fields.ts';
import { parseDurationMs } from '../base/input/quantities.ts';
import { labelFilters } from './history.ts';
import { jobSummary } from './result.ts';

/** Elsewhere a bare number is seconds and "m" is minutes. Someone who means days or months would lose every job. */
export const age = text(100).transform((typed, context): string => {
  if (/^\s*[\d._]+\s*m?\s*$/i.test(typed))
    return refuse(context, `is ambiguous: give ${shown(typed)} a unit, as in 30d, 12h or 30min.`);
  return parseDurationMs(typed) === undefined
    ? refuse(context, `must be an age such as 30d or 12h, not ${shown(typed)}.`)
    : typed.trim();
});

export const pruneQuery = closed({
  olderThan: age.describe('Jobs that ended longer ago than this, such as 30d'),
  name: text(200).optional().describe('Only jobs of this name'),
  label: labelFilters,
  dryRun: toggle.default(false).describe('List them, and delete nothing'),
});
export type PruneQuery = z.output<typeof pruneQuery>;

export const pruning = z.object({
  dryRun: z.boolean(),
  deleted: z.array(jobSummary).describe('Oldest first. In a dry run, those that would be'),
  kept: z.array(jobSummary.extend({ reason: z.string() })).describe('Old enough, and still needed'),
  hasMore: z.boolean().describe('The request ran out of time. Send it again'),
});
export type Pruning = z.output<typeof pruning>;
