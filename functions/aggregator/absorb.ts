// How the outcome of a step changes a job's course.
import { type Failure, must } from '../../shared/errors.ts';
import { toMs } from '../../shared/input/quantities.ts';
import { cellNamed, datasetKey, type JobPlan, wornBy } from '../../shared/jobs/job-plan.ts';
import type { Course, Step } from '../../shared/jobs/job-record.ts';
import type { TaskOutcome } from '../../shared/jobs/messages.ts';
import type { TaskState } from '../../shared/store/task-store.ts';

/** Long enough for the voided step's workers to notice and let go of the target. */
const SETTLE_MS = 3000;

/** More values of a sequence than a worker draws between two heartbeats. */
const UNREPORTED_VALUES = 1_000_000;

export interface Setback {
  failure: Failure;
  isPassing: boolean;
}

/** Why a step cannot count, if it cannot. A worker that left no outcome is undefined in `outcomes`. */
export function setbackOf(outcomes: (TaskOutcome | undefined)[]): Setback | undefined {
  const failures = outcomes.flatMap((outcome) =>
    outcome?.failure ? [{ failure: outcome.failure, isPassing: outcome.isPassing ?? false }] : [],
  );
  const lasting = failures.find(({ isPassing }) => !isPassing);
  // Workers that were told to stop say only that, which is never the cause.
  const cause = lasting ?? failures.find(({ failure }) => failure.code !== 'stopped');
  if (cause) return cause;
  if (failures.length === 0 && outcomes.every(Boolean)) return undefined;
  return { failure: { code: 'worker_lost', message: 'A worker died or never started.' }, isPassing: true };
}

/** What a step has used up, whether or not it counts. */
export function afterUse(course: Course, step: Step, states: TaskState[], plan: JobPlan): Course {
  const sum = (figure: (state: TaskState) => number): number =>
    states.reduce((total, state) => total + figure(state), 0);
  const usage = {
    workerMs: course.usage.workerMs + sum((state) => state.workedMs ?? 0),
    invocations: course.usage.invocations + sum((state) => state.part + 1),
  };
  if (step.kind !== 'trial') return { ...course, usage };
  const worn = wornBy(cellNamed(plan, step.cell), plan);
  const reached = Math.max(
    course.sequenceFrom,
    ...states.map((state) => state.outcome?.sequenceEnd ?? state.sequenceEnd ?? 0),
  );
  // A worker that died went on past its last report, so the next trial starts well clear of it.
  const isUncertain = states.some(({ outcome }) => !outcome || outcome.failure?.code === 'worker_lost');
  const sequenceFrom = reached + (isUncertain ? reached - course.sequenceFrom + UNREPORTED_VALUES : 0);
  return { ...course, usage, sequenceFrom, ready: course.ready.filter((key) => !worn.includes(key)) };
}

/** A passing setback earns one more try. */
export function afterSetback(
  course: Course,
  { kind }: Step,
  { failure, isPassing }: Setback,
  nowMs: number,
): Course {
  if (isPassing && !course.voidedBy)
    return { ...course, voidedBy: { ...failure, kind }, notBeforeMs: nowMs + SETTLE_MS };
  const message = course.voidedBy ? `${failure.message} This was the second try.` : failure.message;
  return { ...course, failure: { ...failure, message } };
}

export function afterStep(
  before: Course,
  step: Step,
  outcomes: TaskOutcome[],
  plan: JobPlan,
  nowMs: number,
): Course {
  const course = before.voidedBy?.kind === step.kind ? { ...before, voidedBy: null } : before;
  if (step.kind === 'inspect') {
    const found = outcomes.map((outcome) => must(outcome.inspected, 'an inspection'));
    const servers = found.map(({ server }, index) => [plan.targets[index]?.name, server]);
    const tableChanges = plan.targets.flatMap(({ name: target }, index) =>
      (found[index]?.tableChanges ?? []).map((change) => ({ ...change, target, isUndone: false })),
    );
    return {
      ...course,
      servers: Object.fromEntries(servers),
      tableChanges,
      ready: found.flatMap(({ ready }) => ready),
    };
  }
  const cell = cellNamed(plan, step.cell);
  const whole = { ...course, loading: null, ready: [...course.ready, datasetKey(cell)] };
  switch (step.kind) {
    case 'stage': {
      const order = must(outcomes[0]?.order, 'a load order');
      const recreated = outcomes[0]?.recreated ?? [];
      const tableChanges = course.tableChanges?.map((change) =>
        change.target === cell.target.name && recreated.includes(change.table)
          ? { ...change, isUndone: true }
          : change,
      );
      return order.tables
        ? { ...course, tableChanges, loading: { ...order, next: order.chunks ? 'load' : 'seal' } }
        : whole;
    }
    case 'load':
      return { ...course, loading: { ...must(course.loading, 'a load in progress'), next: 'seal' } };
    case 'seal':
      return whole;
    case 'trial':
      return { ...course, trialsDone: course.trialsDone + 1, notBeforeMs: nowMs + toMs(plan.spec.cooldown) };
  }
}
