import { invalid } from '../../shared/errors.ts';
import { closed, text, whole } from '../../shared/input/fields.ts';
import { validate } from '../../shared/input/validate.ts';
import { jobComparison } from '../../shared/results/result.ts';
import { findBaseline } from '../../shared/store/find-baseline.ts';
import { baselineInput, expandBaseline, MOST_BASELINE_JOBS } from '../../shared/verdicts/baseline-input.ts';
import { compareWithBaseline } from '../../shared/verdicts/judge.ts';
import { sidesOf } from '../../shared/verdicts/side.ts';
import { findJob } from '../job-view.ts';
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
