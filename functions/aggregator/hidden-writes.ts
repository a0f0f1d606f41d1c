// What becomes of the operations that look like reads, and that a target has shown to write.

import { listed } from '../../shared/base/text/format.ts';
import { forbiddenWrites, mergeLeftOut, withoutOperations } from '../../shared/planning/diff-pairs.ts';
import type { JobPlan } from '../../shared/planning/job-plan.ts';
import type { RunState } from '../../shared/store/job-record.ts';
import type { TaskOutcome } from '../../shared/store/messages.ts';

/** Every side leaves out what one may not run, so that all still have the same mix. */
export function withHiddenWrites(runState: RunState, outcomes: TaskOutcome[], plan: JobPlan): RunState {
  const hiddenWrites = mergeLeftOut(outcomes.map(({ inspected }) => inspected?.hiddenWrites ?? {}));
  if (Object.keys(hiddenWrites).length === 0) return runState;
  const leftOut = forbiddenWrites(plan, hiddenWrites);
  const empty = withoutOperations(plan, leftOut).variants.find(
    (variant) => variant.plan.operations.length === 0,
  );
  const failure = empty && {
    code: 'needs_writes',
    message: `Nothing of ${empty.label} can run read-only: ${listed(leftOut[empty.entry] ?? [], 5)} may write, through a routine. To replay that on a copy, give --writes.`,
  };
  return { ...runState, hiddenWrites, leftOut, failure: runState.failure ?? failure ?? null };
}
