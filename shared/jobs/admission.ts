import { invalid } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { formatCount } from '../text/format.ts';
import type { Cell, JobPlan } from './job-plan.ts';
import { intervalCount } from './job-spec.ts';

/** Refuses what can be known to fail without asking a target. */
export function admit(plan: JobPlan): void {
  for (const cell of plan.cells) {
    checkTargetRules(cell, plan);
    const histograms = cell.workers * intervalCount(plan.spec);
    if (histograms > LIMITS.workerIntervals) {
      throw invalid(
        `Workers x report intervals is ${formatCount(histograms)}, and the limit is ${formatCount(LIMITS.workerIntervals)}. Raise reportInterval.`,
      );
    }
  }
}

function checkTargetRules({ target, variant, connections }: Cell, { spec }: JobPlan): void {
  const refuse = (problem: string): never => {
    throw invalid(`Target ${target.name} ${problem}`, 'target_forbids');
  };
  if (target.maxConnections !== null && connections > target.maxConnections) {
    refuse(`is limited to ${target.maxConnections} connections, and this job asks for ${connections}.`);
  }
  if (target.allowWrites) return;
  if (variant.plan.writes)
    refuse(`allows no writes, and ${variant.label} writes. Choose a workload that only reads.`);
  if (spec.dataset === 'fresh') refuse('allows no writes, so its data cannot be loaded afresh.');
}
