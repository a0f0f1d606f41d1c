import type { JobPlan } from '../planning/job-plan.ts';
import { planJob } from '../planning/job-plan.ts';
import type { JobRecord } from '../store/job-record.ts';
import type { Store } from '../store/store.ts';

/** The plan as it stands, with all that the job has learnt and added so far. */
export const currentPlan = async (store: Store, { id, runState }: JobRecord): Promise<JobPlan> =>
  planJob(await store.jobs.definition(id), runState.probes, runState.pairingFacts);
