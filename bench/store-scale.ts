// How the store's work grows with the fleet and with its history. The store runs in this process.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ulid } from 'ulid';
import { createApp } from '../api/app.ts';
import { localServices } from '../cli/embedded/local-services.ts';
import { openLocalStore } from '../cli/embedded/local-store.ts';
import { aggregate } from '../functions/aggregator/aggregator.ts';
import { must } from '../shared/base/errors.ts';
import { formatCount } from '../shared/base/text/format.ts';
import { closeJob } from '../shared/service/close-job.ts';
import type { Services } from '../shared/store/store.ts';
import { hostOver } from '../test/support/aws/plain-host.ts';
import { beginTrial, EVENTS_A_SECOND, endTrial, makeSlice, SECONDS } from './made-up-trial.ts';
import { inPairs, median, printRatio } from './pairs.ts';
import { memoryOf } from './processes.ts';
import type { Rig } from './rig.ts';

export async function withStore<Result>(use: (services: Services) => Promise<Result>): Promise<Result> {
  const home = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  const local = await openLocalStore(home);
  try {
    return await use(localServices(local.access));
  } finally {
    await local.close();
    rmSync(home, { recursive: true, force: true });
  }
}

/** The median time of a request to the API, in ms. */
async function timeOf(services: Services, path: string): Promise<number> {
  // An app each time, since one limits how often a key may call.
  const app = createApp({ ...hostOver(services), adminKeys: async () => ['bench'] });
  const times: number[] = [];
  while (times.length < 40) {
    const beganMs = performance.now();
    const reply = await app.request(path, { headers: { Authorization: 'Bearer bench' } });
    const text = await reply.text();
    if (!reply.ok) throw new Error(text);
    times.push(performance.now() - beganMs);
  }
  return median(times);
}

export async function aggregating({ url }: Rig): Promise<void> {
  const slice = makeSlice();
  const merge = (workers: number): Promise<{ seconds: number; peakMb: number }> =>
    withStore(async (services) => {
      const { store } = services;
      const trial = await beginTrial(services, url, workers);
      await endTrial(services, trial, slice);
      // This resets the process's peak memory.
      writeFileSync('/proc/self/clear_refs', '5');
      const beganMs = performance.now();
      await aggregate(trial, store);
      const seconds = (performance.now() - beganMs) / 1000;
      const [cell] = await store.results.cells(must(await store.jobs.get(trial.jobId), 'the job'));
      if (cell?.events !== workers * SECONDS * EVENTS_A_SECOND) throw new Error('The merge lost events.');
      return { seconds, peakMb: memoryOf(process.pid).peakMb };
    });
  const pairs = await inPairs(
    () => merge(20),
    () => merge(200),
  );
  console.log(
    `Aggregating 10 minutes at ${formatCount(EVENTS_A_SECOND)} events a second a worker, and clearing up`,
  );
  printRatio('seconds', ['20 workers', '200 workers'], pairs, ({ seconds }) => seconds);
  printRatio('peak MB, with the store', ['20 workers', '200 workers'], pairs, ({ peakMb }) => peakMb);
}

export async function polling({ url }: Rig): Promise<void> {
  const poll = (workers: number): Promise<number> =>
    withStore(async (services) =>
      timeOf(services, `/jobs/${(await beginTrial(services, url, workers)).jobId}`),
    );
  const pairs = await inPairs(
    () => poll(2),
    () => poll(200),
  );
  console.log('Polling a running job');
  printRatio('ms', ['2 workers', '200 workers'], pairs, (ms) => ms);
}

async function storeJobs(services: Services, url: string, count: number): Promise<void> {
  const { store } = services;
  const { jobId } = await beginTrial(services, url, 1);
  await closeJob(store, must(await store.jobs.get(jobId), 'the job'), 'cancelled');
  const [job, definition] = [
    must(await store.jobs.get(jobId), 'the job'),
    await store.jobs.definition(jobId),
  ];
  for (let stored = 1; stored < count; stored++) await store.jobs.create({ ...job, id: ulid() }, definition);
}

export function listing({ url }: Rig): Promise<void> {
  return withStore((few) =>
    withStore(async (many) => {
      await storeJobs(few, url, 100);
      await storeJobs(many, url, 10_000);
      console.log('Listing jobs');
      for (const path of ['/jobs', '/jobs?status=cancelled']) {
        const pairs = await inPairs(
          () => timeOf(few, path),
          () => timeOf(many, path),
        );
        printRatio(`GET ${path}, ms`, ['100 stored', '10,000 stored'], pairs, (ms) => ms);
      }
    }),
  );
}
