// What happened during a cell's trials. Times count from the start of the measured window.

import * as z from 'zod';
import { ACTION_KINDS } from './drills.ts';
import { count, figures, known, latencyMs } from './figures.ts';

const repeat = count.describe('Its trial, from 0');

const recovery = {
  recoveryMs: known.describe(
    'Until events succeeded promptly at 80% of their earlier pace. Null if that was not seen',
  ),
  unrecoveredMs: known.describe('Where it was not seen: how long it is known not to have happened'),
};
export type Recovery = Record<keyof typeof recovery, number | null>;

const stageResult = figures.extend({
  name: z.string(),
  startMs: z.number(),
  durationMs: z.number(),
  rate: known,
  connections: known,
  ramp: z.boolean(),
  arrivals: count.describe(
    'Events that fell due in it. Its latencies are theirs, and its counts of those that ended in it',
  ),
  ...recovery,
});
export type StageResult = z.output<typeof stageResult>;

const period = z
  .object({
    startMs: z.number(),
    seconds: z.number(),
    events: count,
    tps: z.number(),
    errors: count,
    latencyMs,
  })
  .nullable()
  .describe('Whole report intervals. Null where there are none');
export type Period = z.output<typeof period>;

const actionResult = z.object({
  name: z.string(),
  kind: z.enum(ACTION_KINDS),
  repeat,
  startMs: z.number(),
  durationMs: known,
  outcome: z
    .enum(['succeeded', 'failed', 'stopped', 'skipped', 'unknown'])
    .describe(
      'Stopped by the end of the trial; skipped, if that came first; unknown, if it outlived its worker',
    ),
  message: z.string().nullable(),
  isReverted: z
    .boolean()
    .nullable()
    .describe('Null unless it began, and has a revert or sets a global variable'),
  before: period,
  during: period,
  after: period,
});
export type ActionResult = z.output<typeof actionResult>;

export const AFFECTED = ['all', 'writes', 'reads'] as const;
export type Affected = (typeof AFFECTED)[number];

const outage = z.object({
  repeat,
  startMs: z.number().describe('The last success before it, over all workers'),
  durationMs: z.number().describe('Until the next'),
  affects: z.enum(AFFECTED),
  isWhole: z.boolean().describe('False if it began before the measured time, or lasted to its end'),
  ...recovery,
  action: z.string().nullable().describe('The one that it began during, or soon after'),
  cause: z.string().nullable().describe("What the server's own figures say of it, as a sentence"),
});
export type Outage = z.output<typeof outage>;

const ledgerPeriod = z.object({
  kind: z.enum(['lost', 'uncertain']),
  repeat,
  fromMs: z.number(),
  untilMs: z.number(),
  writes: count,
});
export type LedgerPeriod = z.output<typeof ledgerPeriod>;

const ledger = z.object({
  acknowledged: count.describe('With those of the warm-up'),
  lost: known.describe('Acknowledged, and not found afterwards. Null if the check could not be made'),
  uncertain: count.describe('Sent, and neither acknowledged nor clearly refused'),
  uncertainApplied: known.describe('Of those, the ones that were found'),
  periods: z.array(ledgerPeriod).describe('When they were written'),
  problem: z.string().nullable().describe('Why the check could not be made'),
});
export type Ledger = z.output<typeof ledger>;

export const drillResults = z.object({
  stages: z
    .array(stageResult)
    .describe('Over all trials. Only a stage that a lighter one follows has a recovery, from its end'),
  actions: z.array(actionResult),
  outages: z.array(outage).describe("Of each trial, the longest. A recovery counts from the outage's start"),
  longestGapMs: z
    .record(z.enum(AFFECTED), known)
    .nullable()
    .describe('The longest time without a success, outage or not. 0 for under 100 ms'),
  ledger: ledger.nullable(),
  replicaLagMs: latencyMs.nullable().describe('Of the replica that was furthest behind at each moment'),
  connectMs: latencyMs.nullable().describe('Of the connections that were opened during the measured time'),
});
export type DrillResults = z.output<typeof drillResults>;

export const mark = z.object({
  kind: z.enum(['stage', 'action', 'outage']),
  name: z.string(),
  fromMs: z.number(),
  untilMs: z.number(),
});
export type Mark = z.output<typeof mark>;
