import { sidesOf } from '../../shared/analysis/comparisons/side.ts';
import { compareWithBaseline } from '../../shared/analysis/judge.ts';
import { invalid } from '../../shared/base/errors.ts';
import { closed, text, whole } from '../../shared/base/input/fields.ts';
import { validate } from '../../shared/base/input/validate.ts';
import { baselineInput, expandBaseline, MOST_BASELINE_JOBS } from '../../shared/contract/job.ts';
import { jobComparison } from '../../shared/contract/result.ts';
import { findBaseline } from '../../shared/service/find-baseline.ts';
import { findJob } from '../../shared/service/job-view.ts';
import { type Route, route } from '../route.ts';

export const comparisonRoutes: Route[] = [
  route({
    method: 'get',
    path: '/comparisons',
    role: 'read',
    summary: 'Compare a stored job with another, or with the earlier jobs that have some labels',
    query: closed({
      job: text(64),
      baseline: text(4000).describe("A job's id, or key=value pairs with commas between them"),
      last: whole(1, MOST_BASELINE_JOBS).optional().describe('With labels: how many jobs. Default: 10'),
    }),
    replies: { 200: jobComparison },
    async handle({ context, host: { store }, query }) {
      const choice = validate(baselineInput, { ...expandBaseline(query.baseline), last: query.last }, '', [
        'baseline',
      ]);
      const job = await findJob(store, query.job);
      const other = 'job' in choice ? await findJob(store, choice.job) : undefined;
      if (other?.id === job.id) throw invalid(`Both sides are job ${job.id}. Give two jobs.`);
      const cells = await store.results.cells(job);
      if (cells.length === 0)
        throw invalid(`Job ${job.id} is ${job.status}, and has no finished trial to compare.`, 'no_results');
      // A search and an ordinary job have only their cells in common.
      const isOtherSearch = !other || (await store.jobs.spec(other.id)).capacity;
      const search = isOtherSearch ? (await store.jobs.spec(job.id)).capacity : null;
      const baseline = await findBaseline(store, job.id, sidesOf(cells, search), choice, Boolean(search));
      const baselineJobs = [
        ...new Set(Object.values(baseline.matches).flatMap((sides) => sides.map((side) => side.job))),
      ];
      return context.json({ job: job.id, baselineJobs, ...compareWithBaseline(cells, baseline, search) });
    },
  }),
];
