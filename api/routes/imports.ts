import { parseDocument } from '../../shared/base/input/document.ts';
import { validate } from '../../shared/base/input/validate.ts';
import { importInput } from '../../shared/contract/job.ts';
import { jobResult } from '../../shared/contract/result.ts';
import { importLogs } from '../../shared/imports/import-logs.ts';
import { holdToCellLimit } from '../../shared/planning/admission.ts';
import { limitsOf } from '../../shared/service/host.ts';
import { viewOf } from '../../shared/service/job-view.ts';
import { newJobId } from '../../shared/service/submit.ts';
import { type JobRecord, NEW_RUN_STATE } from '../../shared/store/job-record.ts';
import { type Route, route } from '../route.ts';

export const importRoutes: Route[] = [
  route({
    method: 'post',
    path: '/imports',
    role: 'run',
    summary:
      'Store the output of sysbench or wrk as a finished job. A body that is not JSON is taken as one log',
    body: importInput,
    replies: { 201: jobResult },
    async handle({ context, host, text: read }) {
      const { store } = host;
      const limits = limitsOf(host);
      const text = await read();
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
      return context.json(await viewOf(store, job), 201, { Location: `/jobs/${job.id}` });
    },
  }),
];
