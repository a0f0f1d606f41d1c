import { invalid } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { excerpt, formatCount, formatDuration } from '../text/format.ts';
import { admitThresholds } from '../verdicts/admit-thresholds.ts';
import { workloadNamed } from '../workloads/catalog.ts';
import { mayOnlyRead } from '../workloads/only-reads.ts';
import { isReadOnly } from '../workloads/plan.ts';
import type { Cell, JobPlan } from './job-plan.ts';
import { intervalCount } from './job-spec.ts';
import { lanesOf, stintMs } from './legs.ts';

/** Refuses what can be known to fail without asking a target. */
export function admit(plan: JobPlan): void {
  admitThresholds(plan);
  for (const cell of plan.cells) {
    checkTargetRules(cell, plan);
    checkPacing(cell, plan);
    const histograms = cell.workers * intervalCount(plan.spec);
    if (histograms > LIMITS.workerIntervals) {
      throw invalid(
        `Workers x report intervals is ${formatCount(histograms)}, and the limit is ${formatCount(LIMITS.workerIntervals)}. Raise reportInterval.`,
      );
    }
  }
}

function checkTargetRules({ target, variant, connections }: Cell, plan: JobPlan): void {
  const refuse = (problem: string): never => {
    throw invalid(`Target ${target.name} ${problem}`, 'target_forbids');
  };
  if (target.protocol !== variant.plan.protocol) {
    const advice =
      target.protocol === 'http'
        ? 'an HTTP service, so it takes the http workload'
        : 'a database, so it takes a SQL workload';
    throw invalid(`Target ${target.name} is ${advice}, not ${variant.use}.`, 'wrong_protocol');
  }
  if (connections <= target.shards.length) {
    refuse(`has ${target.shards.length + 1} shards, so it needs at least that many connections.`);
  }
  const needed = connections * lanesOf(plan);
  if (target.maxConnections !== null && needed > target.maxConnections) {
    const why = needed > connections ? ', since workers overlap in a trial this long' : '';
    refuse(`is limited to ${target.maxConnections} connections, and this job asks for ${needed}${why}.`);
  }
  if (target.protocol === 'mysql' && !target.allowCustomSql && workloadNamed(variant.use).hasCustomSql) {
    refuse('allows no custom SQL. Choose a built-in workload.');
  }
  if (target.allowWrites) return;
  if (!isReadOnly(variant.plan))
    refuse(`allows no writes, and ${variant.label} writes. Choose a workload that only reads.`);
  // An operation can call itself read-only, and session statements are in none.
  const { session = [], operations } = variant.plan;
  const steps = workloadNamed(variant.use).hasCustomSql
    ? operations.flatMap((operation) => operation.steps)
    : [];
  const writing = [...session, ...steps.flatMap(({ sql }) => sql)].find((sql) => !mayOnlyRead(sql));
  if (writing) refuse(`allows no writes, and "${excerpt(writing)}" may write.`);
  if (plan.spec.dataset === 'fresh') refuse('allows no writes, so its data cannot be loaded afresh.');
}

function checkPacing({ rate, variant }: Cell, plan: JobPlan): void {
  const { operations } = variant.plan;
  const hasRate = rate !== null || plan.spec.capacity !== null;
  if (hasRate && operations.some(({ thinkMs }) => thinkMs)) {
    throw invalid(`${variant.label} has a think time, and a rate sets the pace already. Use one of the two.`);
  }
  if (hasRate && operations.some(({ batch }) => batch)) {
    throw invalid(`${variant.label} sends its events in batches, so it cannot follow a rate.`);
  }
  if (plan.spec.events && lanesOf(plan) > 1) {
    throw invalid(
      `With events, warm-up and duration together can be at most ${formatDuration(stintMs(plan.host))} on this host.`,
    );
  }
}
