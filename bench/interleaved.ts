// A shared machine's speed can change by a quarter between two runs. Here both clients run at once and are frozen
// in turn, so that it changes for both. dbswarm's timers go on while it is frozen, which doubles their cost.
import { setTimeout as sleep } from 'node:timers/promises';
import { PAIRS, printRatio } from './pairs.ts';
import { type Client, cpuSeconds, signalTrees } from './processes.ts';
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

/** Both sides must be frozen, and are left so. */
export async function takeTurns(
  rig: Pick<Rig, 'status' | 'serverPid'>,
  sides: [Pids, Pids],
): Promise<[Sums, Sums][]> {
  async function turn(pids: Pids, sums: Sums): Promise<void> {
    const add = async (sign: number): Promise<void> => {
      sums.queries += sign * (await rig.status('Questions'));
      sums.ms += sign * performance.now();
      sums.cpu += sign * cpuSeconds(pids);
      sums.serverCpu += sign * cpuSeconds([rig.serverPid]);
    };
    signalTrees(pids, 'SIGCONT');
    await sleep(WAKE_MS);
    await add(-1);
    await sleep(TURN_MS);
    await add(1);
    signalTrees(pids, 'SIGSTOP');
  }

  const pairs: [Sums, Sums][] = [];
  while (pairs.length < PAIRS) {
    const none = (): Sums => ({ queries: 0, cpu: 0, serverCpu: 0, ms: 0 });
    const pair: [Sums, Sums] = [none(), none()];
    for (let turns = 0; turns < TURNS_A_PAIR; turns++) {
      await turn(sides[0], pair[0]);
      await turn(sides[1], pair[1]);
    }
    pairs.push(pair);
  }
  return pairs;
}

/** `job` has just been started, and `startPeer` starts the other tool. Both are ended here. */
export async function besideInTurns(
  rig: Pick<Rig, 'status' | 'serverPid' | 'servicePid'>,
  job: Client,
  peerName: string,
  startPeer: () => Promise<Client>,
): Promise<void> {
  const ours = [job.child.pid, rig.servicePid];
  await loadBegun(() => rig.status('Questions'), job);
  await sleep(4000);
  signalTrees(ours, 'SIGSTOP');
  const peer = await startPeer();
  let pairs: [Sums, Sums][];
  try {
    await sleep(1000);
    signalTrees([peer.child.pid], 'SIGSTOP');
    pairs = await takeTurns(rig, [[peer.child.pid], ours]);
  } finally {
    peer.child.kill('SIGKILL');
    signalTrees(ours, 'SIGCONT');
    job.child.kill('SIGINT');
    await Promise.allSettled([peer.done, job.done]);
  }
  printRatio('client CPU per query, µs', peerName, pairs, ({ cpu, queries }) => (1e6 * cpu) / queries);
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
