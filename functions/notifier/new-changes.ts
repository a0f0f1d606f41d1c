// The changes in a job's history that its channels have not heard of.

import { digest } from '../../shared/base/digest.ts';
import { groupBy } from '../../shared/base/group-by.ts';
import type { HistoryChange } from '../../shared/contract/history.ts';
import { mainChanges } from '../../shared/reports/history-report.ts';
import { historyOf } from '../../shared/service/history.ts';
import type { Telling } from '../../shared/store/history-store.ts';
import type { JobRecord } from '../../shared/store/job-record.ts';
import type { Store } from '../../shared/store/store.ts';

/** A small change takes many jobs to stand out. One that is older than this is no news. */
const RECENT_JOBS = 30;

export interface News {
  change: HistoryChange;
  /** Stands for the branch, the cell and the direction. */
  about: string;
}

/** For each of the job's cells, the latest change for the worse and for the better on its branch. */
export async function recentChanges(store: Store, { id, name, labels, status }: JobRecord): Promise<News[]> {
  if (status !== 'succeeded') return [];
  const { branch = null } = labels;
  const history = await historyOf(store, {
    name,
    label: branch ? [`branch=${branch}`] : [],
    limit: RECENT_JOBS,
  });
  const own = new Set(
    history.series.flatMap(({ points, loadId, target }) =>
      points.some(({ job }) => job === id) ? loadId + target : [],
    ),
  );
  const all = mainChanges(history)
    .filter(({ series, change }) => own.has(series.loadId + series.target) && change.branch === branch)
    .map(({ series, change }) => ({
      change,
      about: JSON.stringify([branch, series.loadId, series.target, change.outcome]),
    }));
  return groupBy(all.toReversed(), ({ about }) => about)
    .map(([latest]) => latest)
    .sort((a, b) => b.change.outcome.localeCompare(a.change.outcome));
}

/** Of `news`, what this job is the first to bring to the channel. */
export async function claimNews(
  store: Store,
  job: JobRecord,
  channel: string,
  news: News[],
): Promise<(News & { telling: Telling })[]> {
  const claimed = [];
  for (const item of news) {
    const telling = { name: job.name, subject: digest([channel, item.about], 32) };
    if (await store.history.claimTelling(telling, item.change.job, job.id))
      claimed.push({ ...item, telling });
  }
  return claimed;
}
