// The history of the jobs of one name.

import pMap from 'p-map';
import { isWanted, type Run, type Trend, trendsOver, type Wanted } from '../analysis/history.ts';
import { changedSettings, changeOf, type Facts, factsOf } from '../analysis/history-changes.ts';
import { entriesOf, type PastJob } from '../analysis/history-entries.ts';
import { invalid } from '../base/errors.ts';
import { formatCount } from '../base/text/format.ts';
import { COMPARED_METRICS } from '../contract/findings.ts';
import { type History, type HistoryQuery, type HistorySeries, labelsFrom } from '../contract/history.ts';
import { isFinal } from '../contract/job-status.ts';
import { sum } from '../stats/estimate.ts';
import { putOff } from '../store/leftover-notes.ts';
import type { Store } from '../store/store.ts';
import { summaryOf } from './job-view.ts';

/** The search for changes also reads this many jobs from before the first that is shown. */
const JOBS_BEFORE = 100;
/** An API call ends at 30 s. Each one leaves copies of the jobs that it read, so the next gets further. */
const READING_MS = 15_000;
const AT_ONCE = 8;
/** About 20 MB of JSON, and 2 MB as it is sent. */
const MOST_POINTS = 200_000;
/** How many jobs are read whole, for the settings around the newest changes. */
const MOST_LOOK_UPS = 100;

async function readPastJob(store: Store, id: string): Promise<PastJob | undefined> {
  const job = await store.jobs.get(id);
  if (!job || !isFinal(job.status)) return undefined;
  const entries =
    job.status === 'succeeded'
      ? entriesOf(await store.results.cells(job), (await store.jobs.spec(id)).capacity)
      : [];
  const copy = { summary: summaryOf(job), entries };
  await store.history.keep(job, copy).catch(putOff({ jobId: id }));
  return copy;
}

/** The newest that succeeded, newest first. */
async function pastJobs(
  store: Store,
  { name, label }: HistoryQuery,
  most: number,
): Promise<{ jobs: PastJob[]; isCutShort: boolean }> {
  const labels = Object.entries(labelsFrom(label));
  const untilMs = Date.now() + READING_MS;
  const jobs: PastJob[] = [];
  let after: string | undefined;
  let scanned = 0;
  do {
    const page = await store.history.page(name, Math.max(most - jobs.length, scanned), after);
    scanned += page.items.length;
    for (let from = 0; from < page.items.length; from += AT_ONCE) {
      if (Date.now() > untilMs) return { jobs, isCutShort: true };
      const some = page.items.slice(from, from + AT_ONCE);
      for (const job of await Promise.all(some.map(({ id, copy }) => copy ?? readPastJob(store, id))))
        if (
          job?.summary.status === 'succeeded' &&
          labels.every(([key, value]) => job.summary.labels[key] === value)
        )
          jobs.push(job);
      if (jobs.length >= most) return { jobs: jobs.slice(0, most), isCutShort: false };
    }
    after = page.last;
  } while (after);
  return { jobs, isCutShort: false };
}

/** Without the operations if they would not fit, unless they were asked for. */
function fitted(jobs: PastJob[], query: HistoryQuery): Wanted {
  const entries = jobs.flatMap((job) => job.entries);
  const pointsOf = (wanted: Wanted): number =>
    (wanted.metric ?? COMPARED_METRICS).length *
    sum(entries.map(({ operations }) => 1 + operations.filter(({ name }) => isWanted(name, wanted)).length));
  const wanted =
    pointsOf(query) > MOST_POINTS
      ? { ...query, operations: query.operations ?? Boolean(query.operation) }
      : query;
  if (pointsOf(wanted) <= MOST_POINTS) return wanted;
  throw invalid(
    `That history has ${formatCount(pointsOf(wanted))} points, and the limit is ${formatCount(MOST_POINTS)}. Lower the limit of jobs, or ask for one metric or operation.`,
    'history_too_large',
  );
}

/** By job and cell, for the jobs around the newest changes. */
async function factsAround(store: Store, trends: Trend[]): Promise<Map<string, Map<string, Facts>>> {
  const ids = new Set(
    trends.flatMap(({ shifts }) => shifts.flatMap(({ around }) => around.map(({ job }) => job.id))),
  );
  const read = async (id: string): Promise<[string, Map<string, Facts>]> => {
    const job = await store.jobs.get(id);
    const cells = job ? await store.results.cells(job) : [];
    return [id, new Map(cells.map((cell) => [cell.id, factsOf(cell)]))];
  };
  return new Map(await pMap([...ids].sort().slice(-MOST_LOOK_UPS), read, { concurrency: AT_ONCE }));
}

export async function historyOf(store: Store, query: HistoryQuery): Promise<History> {
  const { jobs, isCutShort } = await pastJobs(store, query, query.limit + JOBS_BEFORE);
  const shown = jobs.slice(0, query.limit);
  const trends = trendsOver(jobs, fitted(shown, query), query.limit);
  const known = await factsAround(store, trends);
  const withFacts = ({ job, entry }: Run) => {
    const facts = known.get(job.id)?.get(entry.heading.id);
    return facts ? { job: job.id, facts } : [];
  };
  const seriesOf = (trend: Trend): HistorySeries => {
    const { shifts, operation: _operation, ...series } = trend;
    const changes = shifts.map((shift) => {
      const around = shift.around.flatMap(withFacts);
      return changeOf(trend, shift, around.length === shift.around.length ? changedSettings(around) : null);
    });
    return { ...series, changes };
  };
  return {
    jobs: shown.map(({ summary }) => summary).reverse(),
    series: trends.filter(({ operation }) => operation === undefined).map(seriesOf),
    operationSeries: trends.flatMap((trend) =>
      trend.operation === undefined ? [] : { operation: trend.operation, ...seriesOf(trend) },
    ),
    hasOlder: isCutShort || jobs.length > shown.length,
  };
}
