import { invalid } from '../base/errors.ts';
import { toMs } from '../base/input/quantities.ts';
import { LIMITS } from '../contract/limits.ts';
import type { OperatorLimits } from '../contract/operator-limits.ts';
import { describePlan } from './dry-run.ts';
import type { JobPlan } from './job-plan.ts';
import { intervalCount } from './job-spec.ts';

function refuse(asks: string, limit: string | number, remedy: string): never {
  throw invalid(`This job ${asks}, and this service's limit is ${limit}. ${remedy}`, 'over_limit');
}

export function holdToCellLimit(cells: number, limits: OperatorLimits, counted = ''): void {
  if (cells > limits.cells) refuse(`has ${cells} cells${counted}`, limits.cells, 'Split it.');
}

/** The fleets of loads and of capacity steps are sized as the job goes, when nobody is asked again. */
export function withBoundedFleets(plan: JobPlan, limits: OperatorLimits): JobPlan {
  const { auto } = plan.host;
  const mergeable = Math.floor(LIMITS.workerIntervals / intervalCount(plan.spec));
  const bounded = {
    ...auto,
    maxWorkers: Math.min(auto.maxWorkers, limits.workers, mergeable),
    loaders: Math.min(auto.loaders, limits.workers),
  };
  return { ...plan, host: { ...plan.host, auto: bounded } };
}

export function holdToLimits(plan: JobPlan, limits: OperatorLimits): void {
  const { spec, cells } = plan;
  const connections = Math.max(...spec.connections);
  // Loading takes a given number of workers even where a trial has too few events for them.
  const loaders = spec.workers === 'auto' ? 0 : Math.min(spec.workers, connections);
  const workers = Math.max(loaders, ...cells.map((cell) => cell.workers));
  if (spec.capacity)
    holdToCellLimit(cells.length * (1 + LIMITS.capacitySteps), limits, ' with all the steps of its searches');
  else holdToCellLimit(cells.length, limits);
  if (connections > limits.connections)
    refuse(`asks for ${connections} connections`, limits.connections, 'Lower connections.');
  if (workers > limits.workers) refuse(`needs ${workers} workers`, limits.workers, 'Lower workers.');
  for (const key of ['duration', 'warmup'] as const) {
    if (toMs(spec[key]) > toMs(limits.duration))
      refuse(`has a ${key} of ${spec[key]}`, limits.duration, `Lower ${key}.`);
  }
  if (limits.costUsd === undefined) return;
  // With all the trials that it may add, since nobody is asked again then.
  const mostUsd = describePlan(plan).mostCostUsd;
  if (mostUsd > limits.costUsd)
    refuse(
      `may cost $${Number(mostUsd.toPrecision(3))}`,
      `$${limits.costUsd}`,
      'Lower its duration, repeats or workers.',
    );
}
