import { invalid } from '../base/errors.ts';
import { inputError } from '../base/input/validate.ts';
import { excerpt, formatCount, formatDuration } from '../base/text/format.ts';
import { LIMITS } from '../contract/limits.ts';
import { parseCondition } from '../contract/threshold.ts';
import { workloadNamed } from '../workloads/catalog.ts';
import { isReadOnly } from '../workloads/plan.ts';
import { mayOnlyRead } from '../workloads/sql-text.ts';
import { isChosen } from './factors.ts';
import { workerSetsOf, workTimeMs } from './fleet.ts';
import type { Cell, JobPlan } from './job-plan.ts';
import { headingOf } from './job-plan.ts';
import { intervalCount } from './job-spec.ts';
import { gatedPairs, pairsWithin } from './pairing.ts';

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
  const needed = connections * workerSetsOf(plan);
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
  if (plan.spec.events && workerSetsOf(plan) > 1) {
    throw invalid(
      `With events, warm-up and duration together can be at most ${formatDuration(workTimeMs(plan.host))} on this host.`,
    );
  }
}

/** Refuses a threshold that would check nothing, before the job spends time on it. */
export function admitThresholds({ spec, cells }: JobPlan): void {
  const headings = cells.map(headingOf);
  const compared = gatedPairs(spec, pairsWithin(headings)).map(({ cell }) => cell);
  for (const [index, { check, where }] of spec.thresholds.entries()) {
    const refuse = (problem: string): never => {
      throw inputError(['thresholds', index], problem);
    };
    const { metric, isRelative } = parseCondition(check);
    const chosen = headings.filter((cell) => isChosen(cell, where));
    if (chosen.length === 0) refuse('has a "where" that matches none of the job\'s cells.');
    // One misspelt name in a list would leave its cells unchecked.
    for (const [key, values] of Object.entries(where ?? {})) {
      const stray = (Array.isArray(values) ? values : []).find(
        (value: unknown) => !chosen.some((cell) => isChosen(cell, { [key]: [value] })),
      );
      if (stray !== undefined)
        refuse(`has a "where" whose ${key} ${JSON.stringify(stray)} matches none of the job's cells.`);
    }
    if (metric === 'qps' && chosen.some(({ use }) => use === 'http'))
      refuse('checks qps, which HTTP has none of. Use tps.');
    if (!isRelative || spec.baseline || chosen.some((cell) => compared.includes(cell))) continue;
    refuse(
      compared.length
        ? 'chooses only cells that are themselves the baseline.'
        : 'needs a baseline. Add a second target, vary an option, or choose stored jobs with "baseline".',
    );
  }
}
