import { parseDocument } from '../base/input/document.ts';
import { validate } from '../base/input/validate.ts';
import { importInput } from '../contract/job.ts';
import type { JobResult } from '../contract/result.ts';
import { importLogs } from '../imports/import-logs.ts';
import { holdToCellLimit } from '../planning/admission.ts';
import { type JobRecord, NEW_RUN_STATE } from '../store/job-record.ts';
import type { Host } from './host.ts';
import { limitsOf } from './host.ts';
import { viewOf } from './job-view.ts';
import { newJobId } from './submit.ts';

/** Stores logs as a finished job. `text` is JSON, or else one log. */
export async function importJob(host: Host, text: string): Promise<JobResult> {
  const { store } = host;
  const limits = limitsOf(host);
  const body = /^\s*\{\s*["}]/.test(text)
    ? parseDocument(text, 'The body', limits).value
    : { files: [{ text }] };
  const { spec, cells, series } = importLogs(validate(importInput, body, 'The import'));
  holdToCellLimit(cells.length, limits);
  const now = new Date().toISOString();
  const job: JobRecord = {
    id: newJobId(),
    revision: 1,
    name: spec.name,
    labels: spec.labels,
    targets: spec.targets,
    status: 'succeeded',
    verdict: null,
    error: null,
    createdAt: now,
    startedAt: null,
    finishedAt: now,
    cells: cells.map(({ id }) => id),
    trialsTotal: cells.length,
    estimatedCostUsd: 0,
    runState: { ...NEW_RUN_STATE, trialsDone: cells.length },
  };
  for (const [index, cell] of cells.entries())
    await Promise.all([
      store.results.putCell(job.id, cell),
      store.results.putSeries(job.id, series[index] ?? []),
    ]);
  await store.jobs.create(job, { spec });
  return viewOf(store, job);
}
