import * as z from 'zod';
import { DbswarmError, invalid } from '../../shared/base/errors.ts';
import { closed, listOf, oneOf, text, toggle, whole } from '../../shared/base/input/fields.ts';
import { dryRun } from '../../shared/contract/dry-run.ts';
import { jobInput } from '../../shared/contract/job.ts';
import { isFinal, STATUSES } from '../../shared/contract/job-status.ts';
import type { JobResult } from '../../shared/contract/result.ts';
import { jobResult, jobSummary, pageOf, seriesPoint } from '../../shared/contract/result.ts';
import { describePlan } from '../../shared/planning/dry-run.ts';
import { FORMAT_NAMES, REPORT_FORMATS, type ReportFormat } from '../../shared/reports/formats.ts';
import { closeJob, readJob } from '../../shared/service/close-job.ts';
import { findJob, summaryOf, viewOf } from '../../shared/service/job-view.ts';
import { planSubmission, submit } from '../../shared/service/submit.ts';
import type { Store } from '../../shared/store/store.ts';
import { cursor, paging } from '../paging.ts';
import { type Route, route } from '../route.ts';

const labelFilter = text(300).pipe(z.string().regex(/^[^=]+=./, 'must look like key=value.'));

async function setAccepted(store: Store, id: string, isAccepted: boolean): Promise<JobResult> {
  const job = await findJob(store, id);
  if (isAccepted && job.status !== 'succeeded') {
    const message = `Job ${job.id} is ${job.status}. Only a job that ran to its end can be a baseline.`;
    throw new DbswarmError('conflict', 'job_not_finished', message);
  }
  if (isAccepted && Object.keys(job.labels).length === 0)
    throw invalid(
      `Job ${job.id} has no labels, so no baseline chooses it. Run it with a label, such as --label branch=main.`,
      'no_labels',
    );
  if (Boolean(job.acceptedAt) === isAccepted) return viewOf(store, job);
  const saved = await store.jobs.save({ ...job, acceptedAt: isAccepted ? new Date().toISOString() : null });
  return saved ? viewOf(store, saved) : setAccepted(store, id, isAccepted);
}

export const jobRoutes: Route[] = [
  route({
    method: 'post',
    path: '/jobs',
    role: 'run',
    summary: 'Submit a job, as JSON or YAML',
    query: closed({ dryRun: toggle.default(false).describe('Give the plan, and run nothing') }),
    headers: { 'Idempotency-Key': 'A repeat with the same key and body gives the first job' },
    body: jobInput,
    replies: { 200: dryRun, 202: jobResult },
    async handle({ context, host, query, body }) {
      if (query.dryRun) return context.json(describePlan(await planSubmission(host, await body())));
      const job = await submit(host, await body(), context.req.header('Idempotency-Key'));
      return context.json(await viewOf(host.store, job), 202, { Location: `/jobs/${job.id}` });
    },
  }),

  route({
    method: 'get',
    path: '/jobs',
    role: 'read',
    summary: 'List jobs, newest first',
    query: closed({
      status: oneOf(STATUSES).optional(),
      name: text(200).optional(),
      label: listOf(labelFilter, 20).optional().describe('key=value. All must match'),
      ...paging,
    }),
    replies: { 200: pageOf(jobSummary) },
    async handle({ context, host: { store }, query: { status, name, label = [], limit, cursor } }) {
      const labels = Object.fromEntries(label.map((pair) => pair.split(/=(.*)/s)));
      const page = await store.jobs.list({ status, name, labels }, limit, cursor);
      const jobs = await Promise.all(
        page.items.map((job) => (isFinal(job.status) ? job : readJob(store, job.id))),
      );
      const items = jobs.flatMap((job) =>
        job && (status ?? job.status) === job.status ? [summaryOf(job)] : [],
      );
      return context.json({ ...page, items });
    },
  }),

  route({
    method: 'get',
    path: '/jobs/:id',
    role: 'read',
    summary: 'Get a job, with its progress and results so far',
    replies: { 200: jobResult },
    handle: async ({ context, host: { store }, param }) =>
      context.json(await viewOf(store, await findJob(store, param('id')))),
  }),

  route({
    method: 'get',
    path: '/jobs/:id/series',
    role: 'read',
    summary: 'Get the figures of each interval, also while the job runs',
    query: closed({ cell: text(64).optional(), repeat: whole(0, 1000).optional(), cursor }),
    replies: { 200: pageOf(seriesPoint) },
    async handle({ context, host: { store }, param, query }) {
      const job = await findJob(store, param('id'));
      return context.json(await store.results.series(job.id, query));
    },
  }),

  route({
    method: 'get',
    path: '/jobs/:id/report',
    role: 'read',
    summary: "Get a job's report",
    query: closed({ format: oneOf(FORMAT_NAMES).default('text') }),
    replies: { 200: Object.values(REPORT_FORMATS).map(({ contentType }) => contentType) },
    async handle({ context, host: { store }, param, query }) {
      const job = await viewOf(store, await findJob(store, param('id')));
      const { contentType, render }: ReportFormat = REPORT_FORMATS[query.format];
      const report = await render(job, (trial) => store.results.wholeSeries(job.id, trial));
      return context.body(report.replace(/\n?$/, '\n'), 200, {
        'Content-Type': `${contentType}; charset=utf-8`,
      });
    },
  }),

  route({
    method: 'post',
    path: '/jobs/:id/cancel',
    role: 'run',
    summary: 'Cancel a job. Its finished trials are kept',
    replies: { 200: jobResult, 202: jobResult },
    async handle({ context, host: { store }, param }) {
      const job = await findJob(store, param('id'));
      if (isFinal(job.status)) return context.json(await viewOf(store, job));
      await store.signals.set(job.id, { cancelled: true });
      // With no workers out, it need not wait for the coordinator to wake.
      const closed = job.runState.step ? undefined : await closeJob(store, job, 'cancelled');
      return context.json(await viewOf(store, closed ?? job), 202);
    },
  }),

  route({
    method: 'post',
    path: '/jobs/:id/accept',
    role: 'run',
    summary:
      "Accept a job's figures as the new normal: baselines that are chosen by labels start afresh at it",
    replies: { 200: jobResult },
    handle: async ({ context, host: { store }, param }) =>
      context.json(await setAccepted(store, param('id'), true)),
  }),

  route({
    method: 'delete',
    path: '/jobs/:id/accept',
    role: 'run',
    summary: 'Take back the acceptance of a job',
    replies: { 200: jobResult },
    handle: async ({ context, host: { store }, param }) =>
      context.json(await setAccepted(store, param('id'), false)),
  }),

  route({
    method: 'delete',
    path: '/jobs/:id',
    role: 'admin',
    summary: 'Delete a finished job and its results',
    replies: { 204: null },
    async handle({ context, host: { store }, param }) {
      const job = await findJob(store, param('id'));
      if (!isFinal(job.status)) {
        throw new DbswarmError('conflict', 'job_active', `Job ${job.id} is ${job.status}. Cancel it first.`);
      }
      await store.jobs.delete(job);
      await store.results.deleteJob(job.id);
      return context.body(null, 204);
    },
  }),
];
