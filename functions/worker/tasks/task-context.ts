import type { JobPlan } from '../../../shared/jobs/job-plan.ts';
import type { Course, Step } from '../../../shared/jobs/job-record.ts';
import type { Task } from '../../../shared/jobs/messages.ts';
import { secretOf } from '../../../shared/secrets.ts';
import type { Services } from '../../../shared/store/store.ts';
import type { Target } from '../../../shared/targets/target.ts';
import type { Endpoint } from '../mysql/connect.ts';

export interface TaskContext<Kind extends Step['kind'] = Step['kind']> extends Services {
  task: Task;
  step: Step & { kind: Kind };
  plan: JobPlan;
  course: Course;
  /** Fires when the job is cancelled or the step is given up. */
  signal: AbortSignal;
}

export async function endpointOf({ secrets }: Services, target: Target): Promise<Endpoint> {
  return { target, password: (await secretOf(secrets, target)).password };
}
