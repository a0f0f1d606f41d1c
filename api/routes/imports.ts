import { importInput, importLogs } from '../../shared/imports/import-logs.ts';
import { parseDocument } from '../../shared/input/document.ts';
import { validate } from '../../shared/input/validate.ts';
import { type JobRecord, NEW_COURSE } from '../../shared/jobs/job-record.ts';
import { jobResult } from '../../shared/results/result.ts';
import { viewOf } from '../../shared/store/job-view.ts';
import { holdToCellLimit, limitsOf } from '../job-limits.ts';
import { type Route, route } from '../route.ts';
import { newJobId } from '../submit.ts';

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
        course: { ...NEW_COURSE, trialsDone: cells.length },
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
