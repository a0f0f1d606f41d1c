// `npm run soak` runs short jobs under random faults, then checks that nothing is left over.
// Its arguments are the number of jobs, the seed, and the most minutes that it may take.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../api/client/client.ts';
import { connect } from '../api/client/index.ts';
import { localServices } from '../cli/embedded/local-services.ts';
import { openLocalStore } from '../cli/embedded/local-store.ts';
import { Random } from '../functions/worker/values/random.ts';
import type { JobResult } from '../shared/contract/result.ts';
import { childrenOf, signalAll } from '../test/support/processes.ts';
import { type Client, startService } from './processes.ts';
import { openSoakServer, type SoakServer } from './soak-rig.ts';

const [count = 200, seed = 1, minutes = 15] = process.argv.slice(2).map(Number);
const deadlineMs = Date.now() + minutes * 60_000;
const SERVERS = 3;
const WORKLOADS = ['oltp_point_select', 'oltp_read_write', 'oltp_insert', 'oltp_delete'];

const SETUPS: Job['setups'][] = [
  { relaxed: { set: { sync_binlog: 7 } }, today: {} },
  {
    tuned: {
      set: { innodb_io_capacity: 5000 },
      apply: 'CREATE INDEX tried ON sbtest1 (c)',
      revert: 'DROP INDEX tried ON sbtest1',
    },
  },
];

const random = new Random('soak', seed);
const pick = <Item>(items: Item[]): Item => items[Math.floor(random.uniform() * items.length)] as Item;

const home = mkdtempSync(join(tmpdir(), 'dbswarm-soak-'));
const databases = await Promise.all(
  Array.from({ length: SERVERS }, (_, index) => openSoakServer(`db${index}`)),
);
let service: Client & { url: string } = await startService(home, 0);
const client = connect({ url: service.url, apiKey: 'bench', retryForMs: 60_000 });
const problems: string[] = [];
const endings = new Map<string, number>();
const workersSeen = new Set<number>();

function workers(): number[] {
  const pids = childrenOf(service.child.pid ?? -1);
  for (const pid of pids) workersSeen.add(pid);
  return pids;
}

let restarting = Promise.resolve();
function killHost(): Promise<void> {
  restarting = restarting.then(async () => {
    workers();
    service.child.kill('SIGKILL');
    await service.done.catch(() => {});
    service = await startService(home, Number(new URL(service.url).port));
  });
  return restarting;
}

/** The host's and the workers' faults hit every server, so they come less often. */
function faultsFor(database: SoakServer, id: string): (() => Promise<unknown>)[] {
  const own = [...database.faults, () => client.jobs.cancel(id), async () => {}];
  return [
    ...own,
    ...own,
    ...own,
    async () => signalAll(workers().slice(0, 1), 'SIGKILL'),
    async () => signalAll(workers().slice(-1), 'SIGKILL'),
    killHost,
  ];
}

async function runOne(database: SoakServer): Promise<void> {
  const workloads = [{ use: pick(WORKLOADS), with: { tableSize: 200 } }];
  const load = {
    connections: 3,
    workers: pick([1, 2]),
    rate: pick([50, 200]),
    driver: pick<Job['driver']>(['direct', 'direct', 'mysql2']),
  };
  const setups = random.uniform() < 0.25 ? pick(SETUPS) : undefined;
  const [target, before] = [setups ? `${database.name}-tuner` : database.name, await database.state()];
  let job: JobResult = await client.jobs.submit({
    targets: [target],
    setups,
    repeats: 1,
    workloads,
    ...load,
    duration: 1,
    warmup: 0,
  });
  const fault = pick(faultsFor(database, job.id));
  const phase = pick(['checking', 'connecting', 'measuring', 'measuring', 'measuring']);
  const giveUpMs = Date.now() + 120_000;
  for (let hasStruck = false; !job.finishedAt && Date.now() < giveUpMs; await sleep(150)) {
    job = await client.jobs.get(job.id);
    if (hasStruck || job.progress.phase !== phase) continue;
    hasStruck = true;
    await fault();
  }

  const ending = `${job.status}${job.error ? ` (${job.error.code})` : ''}`;
  endings.set(ending, (endings.get(ending) ?? 0) + 1);
  if (!job.finishedAt || job.error?.code === 'internal_error')
    problems.push(`Job ${job.id} is ${ending}: ${job.error?.message}`);
  for (const untilMs = Date.now() + 30_000; job.unrestored.length && Date.now() < untilMs; await sleep(150))
    job = await client.jobs.get(job.id);
  if (setups && (await database.state()) !== before)
    problems.push(`Job ${job.id} left its server changed. ${job.unrestored[0]?.message}`);
  for (const { events, errors, unfinished, unsent } of job.cells) {
    const accounted = [events, errors.total, unfinished, unsent].reduce(
      (sum: number, part) => sum + (part ?? 0),
      0,
    );
    if (Math.abs(accounted - load.rate) > 1)
      problems.push(`Job ${job.id} accounts for ${accounted} of ${load.rate} arrivals.`);
  }
}

let started = 0;
try {
  await Promise.all(
    databases.map(async (database) => {
      await client.targets.add(database.name, { url: database.url });
      await client.targets.add(`${database.name}-tuner`, {
        url: database.tunerUrl,
        allowServerChanges: true,
      });
      while (started < count && Date.now() < deadlineMs) {
        if (++started % 20 === 0) console.log(`${started} jobs started`);
        await runOne(database);
      }
    }),
  );
  await sleep(6000);
  if (workers().length) problems.push('The host still has worker processes.');
  if (signalAll([...workersSeen], 0)) problems.push('A worker outlived its host.');
  for (const database of databases)
    if (await database.connections()) problems.push(`The server of ${database.name} still has connections.`);
} finally {
  await restarting;
  service.child.kill('SIGKILL');
  await Promise.allSettled([service.done, ...databases.map((database) => database.close())]);
}

const local = await openLocalStore(home);
const { store } = localServices(local.access);
if ((await store.queue.tickets()).length + (await store.jobs.active()).length)
  problems.push('A job still holds its targets.');
await local.close();
rmSync(home, { recursive: true, force: true });

if (started < count) problems.push(`Time ran out after ${started} of ${count} jobs.`);
console.log([...endings].map(([ending, jobs]) => `${jobs} ${ending}`).join('\n'));
console.log(problems.join('\n') || 'Every job ended, and no process, connection, lease or setup is left.');
process.exitCode = problems.length ? 1 : 0;
