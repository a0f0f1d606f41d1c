// A shared machine's speed can change by a quarter between two runs. Here both clients run at once and are frozen
// in turn, so that it changes for both. Only the process that sends is frozen. dbswarm's others work by the clock,
// and if they were frozen too, a whole second's work would land in half a second's turn.
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../shared/stats/estimate.ts';
import { PAIRS, printRatio } from './pairs.ts';
import { busiestOf, type Client, cpuSeconds, threadSeconds } from './processes.ts';
import { type Rig, SYSBENCH_TABLE } from './rig.ts';
import { loadBegun } from './steady-state.ts';

export const CONNECTIONS = 32;
const TURNS_A_PAIR = 4;
const WAKE_MS = 100;
const TURN_MS = 400;

export interface Sums {
  queries: number;
  cpu: number;
  serverCpu: number;
  ms: number;
}

type Pids = (number | undefined)[];

/** Each side is its processes, with their descendants, all of whose CPU counts during its turns. */
export async function takeTurns(
  rig: Pick<Rig, 'status' | 'serverPid'>,
  sides: [Pids, Pids],
): Promise<[Sums, Sums][]> {
  const senders = await Promise.all([busiestOf(sides[0]), busiestOf(sides[1])]);
  async function turn(side: 0 | 1, sums: Sums): Promise<void> {
    const add = async (sign: number): Promise<void> => {
      sums.queries += sign * (await rig.status('Questions'));
      sums.ms += sign * performance.now();
      sums.cpu += sign * sum([...threadSeconds(sides[side]).values()].map(({ all }) => all));
      sums.serverCpu += sign * cpuSeconds([rig.serverPid]);
    };
    process.kill(senders[side].pid, 'SIGCONT');
    await sleep(WAKE_MS);
    await add(-1);
    await sleep(TURN_MS);
    await add(1);
    process.kill(senders[side].pid, 'SIGSTOP');
  }

  const pairs: [Sums, Sums][] = [];
  for (const { pid } of senders) process.kill(pid, 'SIGSTOP');
  try {
    while (pairs.length < PAIRS) {
      const none = (): Sums => ({ queries: 0, cpu: 0, serverCpu: 0, ms: 0 });
      const pair: [Sums, Sums] = [none(), none()];
      for (let turns = 0; turns < TURNS_A_PAIR; turns++) {
        await turn(0, pair[0]);
        await turn(1, pair[1]);
      }
      pairs.push(pair);
    }
  } finally {
    for (const { pid } of senders) process.kill(pid, 'SIGCONT');
  }
  return pairs;
}

/** With the ratio over all turns, since a median would pass over work that comes every few seconds. */
export function printCpu(sides: string | [string, string], pairs: [Sums, Sums][]): void {
  printRatio('client CPU per query, µs', sides, pairs, ({ cpu, queries }) => (1e6 * cpu) / queries);
  const overAll = (side: 0 | 1): number =>
    (1e6 * sum(pairs.map((pair) => pair[side].cpu))) / sum(pairs.map((pair) => pair[side].queries));
  const [first, second] = [overAll(0), overAll(1)];
  console.log(
    `  the same over all turns: ${first.toFixed(1)} and ${second.toFixed(1)}, ratio ${(second / first).toFixed(2)}`,
  );
}

/** `job` has just been started, and `startPeer` starts the other tool. Both are ended here. */
export async function besideInTurns(
  rig: Pick<Rig, 'status' | 'serverPid' | 'servicePid'>,
  job: Client,
  peerName: string,
  startPeer: () => Promise<Client>,
): Promise<void> {
  await loadBegun(() => rig.status('Questions'), job);
  const peer = await startPeer();
  let pairs: [Sums, Sums][];
  try {
    await sleep(4000);
    pairs = await takeTurns(rig, [[peer.child.pid], [job.child.pid, rig.servicePid]]);
  } finally {
    peer.child.kill('SIGKILL');
    job.child.kill('SIGINT');
    await Promise.allSettled([peer.done, job.done]);
  }
  printCpu(peerName, pairs);
  printRatio(
    'server CPU per query, µs',
    peerName,
    pairs,
    ({ serverCpu, queries }) => (1e6 * serverCpu) / queries,
  );
  printRatio(
    "queries a second, by the server's count",
    peerName,
    pairs,
    ({ queries, ms }) => (1000 * queries) / ms,
  );
}

export async function interleaved(rig: Rig, workload: string): Promise<void> {
  await rig.loadData();
  console.log(`${workload}, ${CONNECTIONS} connections, in turns of half a second`);
  const job = rig.run(workload, `--connections=${CONNECTIONS} --duration=1h --workers=1`);
  await besideInTurns(rig, job, 'sysbench', () =>
    rig.sysbench([workload, ...SYSBENCH_TABLE, `--threads=${CONNECTIONS}`, '--time=3600', 'run']),
  );
}
