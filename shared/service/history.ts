import { seriesOver } from '../analysis/history.ts';
import type { History, HistoryQuery } from '../contract/history.ts';
import type { Store } from '../store/store.ts';
import { summaryOf } from './job-view.ts';

export const labelsFrom = (filters: string[] = []): Record<string, string> =>
  Object.fromEntries(filters.map((pair) => pair.split(/=(.*)/s)));

export async function historyOf(store: Store, { name, label, limit }: HistoryQuery): Promise<History> {
  const { items } = await store.jobs.list({ name, labels: labelsFrom(label), status: 'succeeded' }, limit);
  const past = await Promise.all(
    items.map(async (job) => ({
      id: job.id,
      cells: await store.results.cells(job),
      search: (await store.jobs.spec(job.id)).capacity,
    })),
  );
  return { jobs: items.map(summaryOf).reverse(), series: seriesOver(past) };
}
