// How the outcome of a step changes a job's state.

import type { ActionRecord } from '../../shared/analysis/drills/actions.ts';
import { type Failure, must, toFailure } from '../../shared/base/errors.ts';
import { unique } from '../../shared/base/group-by.ts';
import { toMs } from '../../shared/base/input/quantities.ts';
import { mayLoseData } from '../../shared/base/sql/data-loss.ts';
import { holdTrafficToLimit } from '../../shared/planning/admission.ts';
import { diffPairs, withoutOperations } from '../../shared/planning/diff-pairs.ts';
import type { Cell } from '../../shared/planning/job-plan.ts';
import {
  cellNamed,
  datasetKey,
  datasetsChangedBy,
  type JobPlan,
  planJob,
  sidesWith,
} from '../../shared/planning/job-plan.ts';
import type { PairingFlaw } from '../../shared/planning/pairing-rules.ts';
import { refuseMixedScopes, refuseSharedServer } from '../../shared/planning/setup-admission.ts';
import { setupsOf } from '../../shared/planning/setups.ts';
import type { FactsByTarget } from '../../shared/planning/shared-servers.ts';
import { trafficUsd } from '../../shared/planning/zones.ts';
import { bytesOf } from '../../shared/stats/tally.ts';
import type { RunState, Step } from '../../shared/store/job-record.ts';
import type { TaskOutcome } from '../../shared/store/messages.ts';
import type { TaskState } from '../../shared/store/task-store.ts';
import { mergeTableKeys } from '../../shared/workloads/custom/fresh-keys.ts';
import type { MergedSide } from './merge-trial.ts';

/** Long enough for the voided step's workers to notice and let go of the target. */
const SETTLE_MS = 3000;

/** More values of a sequence than a worker draws between two heartbeats. */
const UNREPORTED_VALUES = 1_000_000;

export interface StepFailure {
  failure: Failure;
  isTransient: boolean;
}

/** Why a step cannot count, if it cannot. A worker that left no outcome is undefined in `outcomes`. */
export function stepFailureOf(outcomes: (TaskOutcome | undefined)[]): StepFailure | undefined {
  const failures = outcomes.flatMap((outcome) =>
    outcome?.failure ? [{ failure: outcome.failure, isTransient: outcome.isTransient ?? false }] : [],
  );
  const lasting = failures.find(({ isTransient }) => !isTransient);
  // Workers that were told to stop say only that, which is never the cause.
  const cause = lasting ?? failures.find(({ failure }) => failure.code !== 'stopped');
  if (cause) return cause;
  if (failures.length === 0 && outcomes.every(Boolean)) return undefined;
  return { failure: { code: 'worker_lost', message: 'A worker died or never started.' }, isTransient: true };
}

/** The keys of the datasets that the job loads itself, on one target or on all. */
const loadedDatasets = ({ spec, cells }: JobPlan, name?: string): string[] =>
  cells
    .filter(({ target, variant }) => variant.plan.tables.length > 0 && (name ?? target.name) === target.name)
    .flatMap((cell) => (spec.dataset === 'existing' ? [] : datasetKey(cell)));

/** With no setups, the step has reverted what was applied, and the worker has marked its tables for a reload. */
function afterChange(runState: RunState, target: string, setups: string[], plan: JobPlan): RunState {
  const { ready, rewritten = [], inForce } = runState;
  const stale = setups.length === 0 && rewritten.includes(target) ? loadedDatasets(plan, target) : [];
  return {
    ...runState,
    inForce: { ...inForce, [target]: setups },
    ready: ready.filter((key) => !stale.includes(key)),
    rewritten: rewritten.filter((name) => name !== target || setups.length > 0),
  };
}

/** What a step has used up, whether or not it counts. */
export function afterUse(runState: RunState, step: Step, states: TaskState[], plan: JobPlan): RunState {
  const sum = (figure: (state: TaskState) => number): number =>
    states.reduce((total, state) => total + figure(state), 0);
  const usage = {
    ...runState.usage,
    workerMs: runState.usage.workerMs + sum((state) => state.workedMs ?? 0),
    invocations: runState.usage.invocations + sum((state) => state.part + 1),
  };
  if (step.kind === 'change') {
    const { name: target } = cellNamed(plan, step.cell).target;
    const isRewriting =
      loadedDatasets(plan, target).length > 0 &&
      setupsOf(plan.spec).some(
        ({ name, apply, revert }) => step.setups.includes(name) && mayLoseData(apply, revert),
      );
    if (isRewriting)
      return { ...runState, usage, rewritten: unique([...(runState.rewritten ?? []), target]) };
  }
  if (step.kind !== 'trial') return { ...runState, usage };
  const { actions } = plan.spec;
  const changed = actions?.some(({ sql, revert }) => mayLoseData(sql, revert))
    ? loadedDatasets(plan)
    : sidesWith(plan, step.cell).flatMap((cell) => datasetsChangedBy(cell, plan));
  const reached = Math.max(
    runState.sequenceFrom,
    ...states.map((state) => state.outcome?.sequenceEnd ?? state.sequenceEnd ?? 0),
  );
  // A worker that died went on past its last report, so the next trial starts well clear of it.
  const isUncertain = states.some(({ outcome }) => !outcome || outcome.failure?.code === 'worker_lost');
  const sequenceFrom = reached + (isUncertain ? reached - runState.sequenceFrom + UNREPORTED_VALUES : 0);
  const ready = runState.ready.filter((key) => !changed.includes(key));
  // An action may have restarted the server, which then forgets a setup's variables.
  return { ...runState, usage, sequenceFrom, ready, ...(actions && { inForce: {} }) };
}

/** Bytes are counted in the measured window, and the warm-up is taken to have been as busy. */
export function afterTraffic(runState: RunState, sides: MergedSide[], { host, spec }: JobPlan): RunState {
  let { zoneUsd = 0 } = runState.usage;
  for (const { cell, trial } of sides) {
    const bytes = bytesOf(trial) * (1 + toMs(spec.warmup) / Math.max(trial.measuredMs, 1));
    zoneUsd += trafficUsd(host, cell.target, runState.servers, bytes);
  }
  return { ...runState, usage: { ...runState.usage, zoneUsd } };
}

/** A transient failure earns one more try. */
export function afterFailure(
  runState: RunState,
  { kind }: Step,
  { failure, isTransient }: StepFailure,
  nowMs: number,
): RunState {
  if (kind === 'restore') {
    const restoresLeft = isTransient ? (runState.restoresLeft ?? 1) - 1 : 0;
    const message = `${runState.failure ? `${runState.failure.message} Then a` : 'A'} server could not be put back: ${failure.message}`;
    return {
      ...runState,
      restoresLeft,
      ...(restoresLeft === 0 && { failure: { code: 'not_restored', message } }),
    };
  }
  // The server may have restarted, and lost its variables.
  if (isTransient && !runState.voidedBy)
    return { ...runState, inForce: {}, voidedBy: { ...failure, kind }, notBeforeMs: nowMs + SETTLE_MS };
  const message = runState.voidedBy ? `${failure.message} This was the second try.` : failure.message;
  return { ...runState, failure: { ...failure, message } };
}

/** A trial in which an action has begun gets no second try, which would repeat it. Undefined if none has. */
export function afterCutActions(
  runState: RunState,
  records: ActionRecord[],
  { failure, isTransient }: StepFailure,
): RunState | undefined {
  const cutActions = records.filter(({ outcome }) => outcome !== 'skipped');
  if (cutActions.length === 0) return undefined;
  const why = isTransient
    ? ` The trial was not run again, because action ${cutActions[0]?.name} had begun.`
    : '';
  return { ...runState, cutActions, failure: { ...failure, message: failure.message + why } };
}

/** The trial is run again under another pairing, and so are the earlier ones of its cells. */
export function afterPairingFlaw(runState: RunState, flaw: PairingFlaw, repeat: number): RunState {
  const { pairingFacts, added } = runState;
  const again = Array.from({ length: repeat }, (_, earlier) =>
    flaw.cells.map((cell) => ({ cell, repeat: earlier })),
  );
  return {
    ...runState,
    pairingFacts: { ...pairingFacts, flaws: [...(pairingFacts?.flaws ?? []), flaw] },
    added: [...added, ...again.flat()],
  };
}

/** A pairing that the job asks for may prove impossible once the servers are known, and its traffic too dear. */
function withServerFacts(runState: RunState, servers: FactsByTarget, plan: JobPlan): RunState {
  try {
    refuseSharedServer(plan, servers);
    refuseMixedScopes(plan, servers);
    holdTrafficToLimit(planJob(plan, [], { servers }), runState.servers);
    return { ...runState, pairingFacts: { servers } };
  } catch (error) {
    return { ...runState, failure: toFailure(error) };
  }
}

function afterDiff(
  runState: RunState,
  { variant: { entry } }: Cell,
  refused: string[],
  plan: JobPlan,
): RunState {
  const diffsDone = (runState.diffsDone ?? 0) + 1;
  const leftOut = {
    ...runState.leftOut,
    [entry]: unique([...(runState.leftOut?.[entry] ?? []), ...refused]),
  };
  const empty =
    diffsDone === diffPairs(plan).length &&
    withoutOperations(plan, leftOut).variants.find((variant) => variant.plan.operations.length === 0);
  const failure = empty
    ? {
        code: 'sql_error',
        message: `Every operation of ${empty.label} has a statement that a side refuses, so nothing is left to measure.`,
      }
    : null;
  return { ...runState, diffsDone, leftOut, failure };
}

export function afterStep(
  before: RunState,
  step: Step,
  outcomes: TaskOutcome[],
  plan: JobPlan,
  nowMs: number,
): RunState {
  const runState = before.voidedBy?.kind === step.kind ? { ...before, voidedBy: null } : before;
  if (step.kind === 'inspect') {
    const found = outcomes.map((outcome) => must(outcome.inspected, 'an inspection'));
    const servers = found.map(({ server }, index) => [plan.targets[index]?.name, server]);
    const tableChanges = plan.targets.flatMap(({ name: target }, index) =>
      (found[index]?.tableChanges ?? []).map((change) => ({ ...change, target, isUndone: false })),
    );
    const facts = plan.targets.map(({ name }, index) => [name, found[index]?.facts]);
    return {
      ...withServerFacts(
        { ...runState, servers: Object.fromEntries(servers) },
        Object.fromEntries(facts),
        plan,
      ),
      tableChanges,
      tableKeys: mergeTableKeys(found.flatMap(({ tableKeys = [] }) => tableKeys)),
      ready: found.flatMap(({ ready }) => ready),
    };
  }
  if (step.kind === 'restore') return { ...runState, restoresLeft: 0, inForce: {} };
  const cell = cellNamed(plan, step.cell);
  const whole = { ...runState, loading: null, ready: [...runState.ready, datasetKey(cell)] };
  switch (step.kind) {
    case 'stage': {
      const order = must(outcomes[0]?.order, 'a load order');
      const recreated = outcomes[0]?.recreated ?? [];
      const tableChanges = runState.tableChanges?.map((change) =>
        change.target === cell.target.name && recreated.includes(change.table)
          ? { ...change, isUndone: true }
          : change,
      );
      return order.tables
        ? { ...runState, tableChanges, loading: { ...order, next: order.chunks ? 'load' : 'finish' } }
        : whole;
    }
    case 'load':
      return { ...runState, loading: { ...must(runState.loading, 'a load in progress'), next: 'finish' } };
    case 'finish':
      return whole;
    case 'change':
      return afterChange(runState, cell.target.name, step.setups, plan);
    case 'diff':
      if (step.isRecording) return { ...runState, recorded: [...(runState.recorded ?? []), cell.id] };
      return afterDiff(runState, cell, outcomes[0]?.refused ?? [], plan);
    case 'trial':
      return {
        ...runState,
        trialsDone: runState.trialsDone + cell.pairing.sides,
        notBeforeMs: nowMs + toMs(plan.spec.cooldown),
      };
  }
}
