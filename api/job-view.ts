import { DbswarmError } from '../shared/errors.ts';
import { shown } from '../shared/input/fields.ts';
import type { JobRecord } from '../shared/jobs/job-record.ts';
import { readJob } from '../shared/store/close-job.ts';
import type { Store } from '../shared/store/store.ts';

export async function findJob(store: Store, id: string): Promise<JobRecord> {
  const job = /^\w{1,64}$/.test(id) ? await readJob(store, id.toUpperCase()) : undefined;
  if (!job) throw new DbswarmError('not_found', 'unknown_job', `There is no job ${shown(id)}.`);
  return job;
}
