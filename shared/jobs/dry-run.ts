import * as z from 'zod';
import { toMs } from '../input/quantities.ts';
import { LIMITS } from '../limits.ts';
import { headingOf } from '../results/cell-result.ts';
import { cellHeading, filledSpec } from '../results/result.ts';
import type { Operation } from '../workloads/plan.ts';
import { EVENT_MS, ROWS_A_SECOND } from './assumed-speeds.ts';
import { costUsd } from './cost.ts';
import { type Cell, type JobPlan, probeCell } from './job-plan.ts';
import { trialLimitOf } from './job-spec.ts';
import { connectAheadMs, legsOf } from './legs.ts';
import { type PlannedLoad, plannedLoad, plannedLoads } from './planned-loads.ts';
import { mostTrials, type PlannedTrial, scheduleOf, trialOrder } from './trial-order.ts';

export const dryRun = z.object({
  spec: filledSpec,
  cells: z.array(cellHeading.extend({ workers: z.number() })),
  trials: z.array(z.object({ cell: z.string(), repeat: z.number() })).describe('In the order they run'),
  mostTrials: z.number().describe('With all the repeats and capacity steps that it may add'),
  loads: z
    .array(plannedLoad)
    .describe('In order. A first load is skipped if the target already has the data'),
  estimatedSeconds: z.number().describe('Of the trials, without loading or queueing'),
  mostSeconds: z.number().describe('Of `mostTrials`, each for its whole duration'),
  assumedEventMs: z
    .number()
    .nullable()
    .describe("What `estimatedSeconds` takes an event to last. Null unless the target's speed decides it"),
  estimatedLoadSeconds: z.number().describe(`Of \`loads\`, at an assumed ${ROWS_A_SECOND} rows a second`),
  estimatedCostUsd: z.number().describe('What the service itself is billed. 0 on the embedded host'),
  mostCostUsd: z.number().describe('For `mostSeconds`, with all the workers and resets that it may take'),
});
export type DryRun = z.output<typeof dryRun>;

/** Connecting, the start barrier and merging. */
const TRIAL_OVERHEAD_MS = 1500;

const loadMsOf = (loads: PlannedLoad[]): number =>
  loads.reduce((sum, { rows }) => sum + (1000 * rows) / ROWS_A_SECOND, 0);

/** How long a cell takes to reach a number of events. */
function eventsMs({ rate, connections, variant }: Cell, events: number): number {
  if (rate) return (1000 * events) / rate;
  const weighted = (figure: (operation: Operation) => number): number =>
    variant.plan.operations.reduce((sum, operation) => sum + operation.weight * figure(operation), 0);
  // A batch is many events in one statement, which says nothing of its speed, so each counts in full.
  const eventMs = weighted(({ thinkMs = 0 }) => Math.max(thinkMs, EVENT_MS)) / weighted(() => 1);
  return Math.ceil(events / connections) * eventMs;
}

const isPaced = ({ rate, variant }: Cell): boolean =>
  rate !== null || variant.plan.operations.every(({ thinkMs = 0 }) => thinkMs >= EVENT_MS);

/** The longest that the job can run: all repeats, and capacity steps at a rate that takes the most workers. */
function longestSchedule(plan: JobPlan): PlannedTrial[] {
  const { spec, cells } = plan;
  if (!spec.capacity) return trialOrder(cells, trialLimitOf(spec));
  const steps = cells.map(({ id }) => probeCell(plan, { from: id, rate: LIMITS.rate }));
  return [...scheduleOf(plan, []), ...trialOrder(steps, spec.repeats * LIMITS.capacitySteps)];
}

function estimate(plan: JobPlan, trials: PlannedTrial[], measuredMs: (cell: Cell) => number) {
  const { spec, host } = plan;
  const loads = plannedLoads(plan, spec.loadOnly ? trialOrder(plan.cells, 1) : trials);
  const legs = legsOf(plan).length;
  const usage = { workerMs: loadMsOf(loads), invocations: plan.targets.length + 3 * loads.length };
  let totalMs = Math.max(trials.length - 1, 0) * toMs(spec.cooldown);
  for (const { cell } of trials) {
    const trialMs = toMs(spec.warmup) + measuredMs(cell) + TRIAL_OVERHEAD_MS;
    totalMs += trialMs;
    usage.workerMs += (1 + cell.workers) * (trialMs + (legs - 1) * connectAheadMs(host));
    usage.invocations += (1 + cell.workers) * legs;
  }
  const usd = costUsd(host, 1 + trials.length + 3 * loads.length, usage);
  return { loads, seconds: Math.ceil(totalMs / 1000), usd };
}

export function describePlan(plan: JobPlan): DryRun {
  const { spec } = plan;
  const trials = scheduleOf(plan, []);
  const durationMs = toMs(spec.duration);
  const likely = estimate(plan, trials, (cell) =>
    spec.events ? Math.min(eventsMs(cell, spec.events), durationMs) : durationMs,
  );
  const most = estimate(plan, longestSchedule(plan), () => durationMs);
  return {
    spec,
    cells: plan.cells.map((cell) => ({ ...headingOf(cell), workers: cell.workers })),
    trials: trials.map(({ cell, repeat }) => ({ cell: cell.id, repeat })),
    mostTrials: mostTrials(plan),
    loads: likely.loads,
    estimatedSeconds: likely.seconds,
    mostSeconds: most.seconds,
    assumedEventMs: spec.events && !trials.every(({ cell }) => isPaced(cell)) ? EVENT_MS : null,
    estimatedLoadSeconds: Math.ceil(loadMsOf(likely.loads) / 1000),
    estimatedCostUsd: likely.usd,
    mostCostUsd: most.usd,
  };
}
