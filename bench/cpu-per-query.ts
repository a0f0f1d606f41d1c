import { setTimeout as sleep } from 'node:timers/promises';
import { inPairs, printRatio } from './pairs.ts';
import { type Client, cpuSeconds, startClient } from './processes.ts';
import { peer, type Rig } from './rig.ts';

const CONNECTIONS = 32;
const ROWS = 100_000;
const RUN_SECONDS = 9;
const SETTLE_MS = 3000;
const SAMPLE_MS = 5000;

/** Both sides are sampled from outside, in steady state, and the server counts the queries. */
async function sample(
  rig: Rig,
  client: Client,
  helpers: (number | undefined)[],
): Promise<{ cpuUs: number; qps: number }> {
  const idle = await rig.questions();
  while ((await rig.questions()) < idle + 3000) await Promise.race([sleep(100), client.done]);
  await sleep(SETTLE_MS);
  const read = async () => ({
    queries: await rig.questions(),
    cpu: cpuSeconds([client.child.pid, ...helpers]),
    atMs: performance.now(),
  });
  const before = await read();
  await sleep(SAMPLE_MS);
  const after = await read();
  await client.done;
  const queries = after.queries - before.queries;
  return {
    cpuUs: ((after.cpu - before.cpu) * 1e6) / queries,
    qps: (1000 * queries) / (after.atMs - before.atMs),
  };
}

export async function cpuPerQuery(rig: Rig, workload: string): Promise<void> {
  const sysbench = await peer('sysbench');
  const job = [
    'run',
    '--target',
    rig.url,
    '--workload',
    workload,
    '--set',
    `tableSize=${ROWS}`,
    '--workers=1',
    '--warmup=0',
  ];
  await rig.dbswarm([...job, '--duration=1']).done;
  const flags = [
    `--table-size=${ROWS}`,
    `--threads=${CONNECTIONS}`,
    `--time=${RUN_SECONDS}`,
    '--rand-type=uniform',
  ];
  const pairs = await inPairs(
    () => sample(rig, startClient(sysbench, [workload, ...rig.sysbenchLogin, ...flags, 'run']), []),
    () =>
      sample(rig, rig.dbswarm([...job, `--connections=${CONNECTIONS}`, `--duration=${RUN_SECONDS}`]), [
        rig.servicePid,
      ]),
  );
  console.log(`${workload}, ${CONNECTIONS} connections`);
  printRatio(
    'client CPU per query, µs',
    'sysbench',
    pairs.map(([theirs, ours]) => [theirs.cpuUs, ours.cpuUs]),
  );
  printRatio(
    'queries a second',
    'sysbench',
    pairs.map(([theirs, ours]) => [theirs.qps, ours.qps]),
  );
}
