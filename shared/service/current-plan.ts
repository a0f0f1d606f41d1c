import type { Target } from '../contract/targets/target.ts';
import type { SettledTarget } from '../contract/targets/tls-modes.ts';
import { withoutOperations } from '../planning/diff-pairs.ts';
import type { JobPlan } from '../planning/job-plan.ts';
import { planJob } from '../planning/job-plan.ts';
import { compileAhead } from '../planning/variants.ts';
import type { JobRecord } from '../store/job-record.ts';
import type { Store } from '../store/store.ts';

/** Every connection of a job does as its inspection did, so that no two trials differ in TLS. */
function withTlsSettled(target: Target, { pairingFacts }: JobRecord['runState']): Target | SettledTarget {
  const facts = pairingFacts?.servers?.[target.name];
  return facts && 'database' in target ? { ...target, tlsAddresses: facts.tlsAddresses ?? [] } : target;
}

/** The plan as it stands, with all that the job has learnt and added so far. */
export async function currentPlan(store: Store, { id, runState }: JobRecord): Promise<JobPlan> {
  const definition = await store.jobs.definition(id);
  await compileAhead(definition);
  const targets = definition.targets.map((target) => withTlsSettled(target, runState));
  const plan = planJob({ ...definition, targets }, runState.probes, runState.pairingFacts);
  // What one side refuses is still compared on the others.
  return runState.leftOut && runState.step?.kind !== 'diff'
    ? withoutOperations(plan, runState.leftOut)
    : plan;
}
