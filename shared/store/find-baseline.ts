import { isFinal, type JobRecord } from '../jobs/job-record.ts';
import type { CellHeading } from '../results/result.ts';
import { matchHistory, matchJob } from '../verdicts/baseline.ts';
import type { BaselineChoice } from '../verdicts/baseline-input.ts';
import { type Baseline, type StoredSide, sideOf } from '../verdicts/side.ts';
import type { Store } from './store.ts';

/** Of the jobs with the labels, the cells of at most this many are read. */
const MOST_JOBS = 100;
const MOST_PAGES = 50;

async function sidesOf(store: Store, job: JobRecord): Promise<StoredSide[]> {
  const unfinished =
    job.status === 'succeeded'
      ? null
      : `its job ${isFinal(job.status) ? 'did not finish' : 'had not finished'}`;
  return (await store.results.cells(job))
    .map(sideOf)
    .map((side) => ({ ...side, job: job.id, doubt: unfinished ?? side.doubt }));
}

/** By labels, only jobs that were submitted before `jobId` count. */
export async function findBaseline(
  store: Store,
  jobId: string,
  own: CellHeading[],
  choice: BaselineChoice,
): Promise<Baseline> {
  if ('job' in choice) {
    const job = await store.jobs.get(choice.job);
    return matchJob(own, job ? await sidesOf(store, job) : []);
  }
  const { labels, last } = choice;
  const stored: StoredSide[] = [];
  const isFull = ({ id }: CellHeading): boolean =>
    stored.filter((side) => side.id === id && !side.doubt).length >= last;
  let cursor: string | null = jobId;
  for (
    let pages = 0, read = 0;
    cursor && pages < MOST_PAGES && read < MOST_JOBS && !own.every(isFull);
    pages++
  ) {
    const page = await store.jobs.list({ labels, status: 'succeeded' }, 10, cursor);
    const related = page.items.filter(({ targets }) => own.some(({ target }) => targets.includes(target)));
    stored.push(...(await Promise.all(related.map((job) => sidesOf(store, job)))).flat());
    read += related.length;
    cursor = page.nextCursor;
  }
  return matchHistory(own, stored, last);
}
