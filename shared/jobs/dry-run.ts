import * as z from 'zod';
import { toMs } from '../input/quantities.ts';
import { headingOf } from '../results/cell-result.ts';
import { cellHeading, filledSpec } from '../results/result.ts';
import { rowsOf } from '../workloads/datasets.ts';
import { costUsd } from './cost.ts';
import { datasetKey, type JobPlan, wornBy } from './job-plan.ts';
import { connectAheadMs, legsOf } from './legs.ts';
import { mostTrials, type PlannedTrial, scheduleOf, trialOrder } from './trial-order.ts';

export const dryRun = z.object({
  spec: filledSpec,
  cells: z.array(cellHeading.extend({ workers: z.number() })),
  trials: z.array(z.object({ cell: z.string(), repeat: z.number() })).describe('In the order they run'),
  mostTrials: z.number().describe('With all the repeats and capacity steps that it may add'),
  loads: z
    .array(
      z.object({
        target: z.string(),
        workload: z.string(),
        tables: z.array(z.string()),
        rows: z.number(),
        trial: z.number().describe('It comes before this one of `trials`'),
        isReset: z.boolean().describe('It undoes what an earlier trial did to the data'),
      }),
    )
    .describe('In order. A first load is skipped if the target already has the data'),
  estimatedSeconds: z.number().describe('Of the trials, without loading or queueing'),
  estimatedCostUsd: z.number().describe('What the service itself is billed. 0 on the embedded host'),
});
export type DryRun = z.output<typeof dryRun>;

/** Connecting, the start barrier and merging. */
const TRIAL_OVERHEAD_MS = 1500;

/** Roughly what one worker loads into a small server. */
const ROWS_A_SECOND = 30_000;

function loadsOf(plan: JobPlan, trials: PlannedTrial[]): DryRun['loads'] {
  const isFit = new Map<string, boolean>();
  return trials.flatMap(({ cell }, trial) => {
    const { tables } = cell.variant.plan;
    const before = isFit.get(datasetKey(cell));
    const worn = wornBy(cell, plan).filter((key) => key.startsWith(`${cell.target.name}/`));
    isFit.set(datasetKey(cell), true);
    for (const key of worn) if (isFit.has(key)) isFit.set(key, false);
    if (before || tables.length === 0 || plan.spec.dataset === 'existing') return [];
    const names = tables.map(({ name }) => name);
    const rows = rowsOf(tables) * (1 + cell.target.shards.length);
    return [
      {
        target: cell.target.name,
        workload: cell.variant.label,
        tables: names,
        rows,
        trial,
        isReset: before === false,
      },
    ];
  });
}

export function describePlan(plan: JobPlan): DryRun {
  const { spec } = plan;
  const trials = scheduleOf(plan, []);
  const loads = spec.loadOnly
    ? loadsOf(plan, trialOrder(plan.cells, 1)).flatMap((load) => (load.isReset ? [] : { ...load, trial: 0 }))
    : loadsOf(plan, trials);
  const trialMs = toMs(spec.warmup) + toMs(spec.duration) + TRIAL_OVERHEAD_MS;
  const legs = legsOf(plan).length;
  const tasks = trials.reduce((sum, { cell }) => sum + 1 + cell.workers, 0);
  const loadMs = loads.reduce((sum, { rows }) => sum + (1000 * rows) / ROWS_A_SECOND, 0);
  const usage = {
    workerMs: tasks * (trialMs + (legs - 1) * connectAheadMs(plan.host)) + loadMs,
    invocations: plan.targets.length + tasks * legs + 3 * loads.length,
  };
  return {
    spec,
    cells: plan.cells.map((cell) => ({ ...headingOf(cell), workers: cell.workers })),
    trials: trials.map(({ cell, repeat }) => ({ cell: cell.id, repeat })),
    mostTrials: mostTrials(plan),
    loads,
    estimatedSeconds: Math.ceil(
      (trials.length * trialMs + Math.max(trials.length - 1, 0) * toMs(spec.cooldown)) / 1000,
    ),
    estimatedCostUsd: costUsd(plan.host, 1 + trials.length + 3 * loads.length, usage),
  };
}
