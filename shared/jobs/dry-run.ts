import * as z from 'zod';
import { toMs } from '../input/quantities.ts';
import { headingOf } from '../results/cell-result.ts';
import { cellHeading, jobResult } from '../results/result.ts';
import { rowsOf } from '../workloads/datasets.ts';
import { datasetKey, type JobPlan } from './job-plan.ts';
import { trialOrder } from './trial-order.ts';

export const dryRun = z.object({
  spec: jobResult.shape.spec,
  cells: z.array(cellHeading.extend({ workers: z.number() })),
  trials: z.array(z.object({ cell: z.string(), repeat: z.number() })).describe('In the order they run'),
  loads: z
    .array(
      z.object({ target: z.string(), workload: z.string(), tables: z.array(z.string()), rows: z.number() }),
    )
    .describe('Under dataset: reuse, those that the target already has are skipped'),
  estimatedSeconds: z.number().describe('Of the trials, without loading or queueing'),
  estimatedCostUsd: z.number().describe('What the service itself is billed. 0 on the embedded host'),
});
export type DryRun = z.output<typeof dryRun>;

/** Connecting, the start barrier and merging. */
const TRIAL_OVERHEAD_MS = 1500;

export function describePlan(plan: JobPlan): DryRun {
  const { spec } = plan;
  const trials = trialOrder(plan.cells, spec.repeats);
  const firstUses = trials.filter(
    ({ cell }, index) => trials.findIndex((other) => datasetKey(other.cell) === datasetKey(cell)) === index,
  );
  const loads = firstUses.map(({ cell: { target, variant } }) => ({
    target: target.name,
    workload: variant.label,
    tables: variant.plan.tables.map(({ name }) => name),
    rows: rowsOf(variant.plan.tables),
  }));
  const trialMs = toMs(spec.warmup) + toMs(spec.duration) + TRIAL_OVERHEAD_MS;
  return {
    spec,
    cells: plan.cells.map((cell) => ({ ...headingOf(cell), workers: cell.workers })),
    trials: trials.map(({ cell, repeat }) => ({ cell: cell.id, repeat })),
    loads: spec.dataset === 'existing' ? [] : loads.filter(({ tables }) => tables.length),
    estimatedSeconds: Math.ceil((trials.length * trialMs + (trials.length - 1) * toMs(spec.cooldown)) / 1000),
    estimatedCostUsd: 0,
  };
}
