import { sidesOf } from '../analysis/comparisons/side.ts';
import { compareWithBaseline } from '../analysis/judge.ts';
import { invalid } from '../base/errors.ts';
import { validate } from '../base/input/validate.ts';
import { baselineInput, expandBaseline } from '../contract/job.ts';
import type { JobComparison } from '../contract/result.ts';
import type { ParsedQueryOf } from '../contract/routes.ts';
import type { Store } from '../store/store.ts';
import { findBaseline } from './find-baseline.ts';
import { findJob } from './job-view.ts';

export async function compareJobs(
  store: Store,
  query: ParsedQueryOf<'GET /comparisons'>,
): Promise<JobComparison> {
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
  const baseline = await findBaseline(store, job.id, sidesOf(cells, search), choice, {
    asCapacity: Boolean(search),
  });
  const baselineJobs = [
    ...new Set(Object.values(baseline.matches).flatMap((sides) => sides.map((side) => side.job))),
  ];
  return { job: job.id, baselineJobs, ...compareWithBaseline(cells, baseline, search) };
}
