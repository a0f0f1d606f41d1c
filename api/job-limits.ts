import { invalid } from '../shared/errors.ts';
import { toMs } from '../shared/input/quantities.ts';
import { describePlan } from '../shared/jobs/dry-run.ts';
import type { JobPlan } from '../shared/jobs/job-plan.ts';
import { type OperatorLimits, parseOperatorLimits } from '../shared/operator-limits.ts';
import type { Host } from './host.ts';

export const limitsOf = (host: Host): OperatorLimits => host.limits ?? parseOperatorLimits();

function refuse(asks: string, limit: string | number, remedy: string): never {
  throw invalid(`This job ${asks}, and this service's limit is ${limit}. ${remedy}`, 'over_limit');
}

export function holdToLimits(plan: JobPlan, limits: OperatorLimits): void {
  const { spec, cells } = plan;
  const [workers, connections] = [
    Math.max(...cells.map((cell) => cell.workers)),
    Math.max(...spec.connections),
  ];
  if (cells.length > limits.cells) refuse(`has ${cells.length} cells`, limits.cells, 'Split it.');
  if (connections > limits.connections)
    refuse(`asks for ${connections} connections`, limits.connections, 'Lower connections.');
  if (workers > limits.workers) refuse(`needs ${workers} workers`, limits.workers, 'Lower workers.');
  for (const key of ['duration', 'warmup'] as const) {
    if (toMs(spec[key]) > toMs(limits.duration))
      refuse(`has a ${key} of ${spec[key]}`, limits.duration, `Lower ${key}.`);
  }
  if (limits.costUsd === undefined) return;
  // With all the trials that it may add, since nobody is asked again then.
  const { estimatedCostUsd, trials, mostTrials } = describePlan(plan);
  const mostUsd = estimatedCostUsd * (mostTrials / trials.length || 1);
  if (mostUsd > limits.costUsd)
    refuse(
      `may cost $${Number(mostUsd.toPrecision(3))}`,
      `$${limits.costUsd}`,
      'Lower its duration, repeats or workers.',
    );
}
