import { withoutOperations } from '../planning/diff-pairs.ts';
import type { JobPlan } from '../planning/job-plan.ts';
import { planJob } from '../planning/job-plan.ts';
import { compileAhead } from '../planning/variants.ts';
import type { JobRecord } from '../store/job-record.ts';
import type { Store } from '../store/store.ts';

/** The plan as it stands, with all that the job has learnt and added so far. */
export async function currentPlan(store: Store, { id, runState }: JobRecord): Promise<JobPlan> {
  const definition = await store.jobs.definition(id);
  await compileAhead(definition);
  const plan = planJob(definition, runState.probes, runState.pairingFacts);
  // What one side refuses is still compared on the others.
  return runState.leftOut && runState.step?.kind !== 'diff'
    ? withoutOperations(plan, runState.leftOut)
    : plan;
}
