import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../shared/stats/estimate.ts';
import { type Client, cpuSeconds, threadSeconds } from './processes.ts';

const SETTLE_MS = 4000;
const SAMPLE_MS = 6000;
/** How long a client must run to be sampled. */
export const RUN_SECONDS = 12;

export interface Server {
  pid: number | undefined;
  /** How many requests it has been sent so far. */
  served(): Promise<number>;
}

export interface SteadyState {
  /** Client CPU for each request that the server counted. */
  cpuUs: number;
  /** The part of it that is spent in the kernel, sending and receiving. */
  kernelUs: number;
  /** Of all its threads but the busiest. */
  besideMsASecond: number;
  serverCpuUs: number;
  /** What the client printed. */
  output: string;
}

export async function loadBegun(served: Server['served'], client: Client): Promise<void> {
  const idle = await served();
  while ((await served()) < idle + 3000) await Promise.race([sleep(100), client.done]);
}

/** Samples a client from outside, once its load has settled. `helpers` are processes that work for it. */
export async function steadyState(
  { pid, served }: Server,
  client: Client,
  helpers: (number | undefined)[] = [],
): Promise<SteadyState> {
  await loadBegun(served, client);
  await sleep(SETTLE_MS);
  const read = async () => ({
    requests: await served(),
    cpu: cpuSeconds([client.child.pid, ...helpers]),
    serverCpu: cpuSeconds([pid]),
    threads: threadSeconds([client.child.pid, ...helpers]),
  });
  const before = await read();
  await sleep(SAMPLE_MS);
  const after = await read();
  if (client.child.exitCode !== null) throw new Error('The client ended before its sample did.');
  const each = (figure: 'cpu' | 'serverCpu'): number =>
    ((after[figure] - before[figure]) * 1e6) / (after.requests - before.requests);
  const used = (figure: 'all' | 'kernel'): number[] =>
    [...after.threads].map(
      ([thread, seconds]) => seconds[figure] - (before.threads.get(thread)?.[figure] ?? 0),
    );
  return {
    kernelUs: (1e6 * sum(used('kernel'))) / (after.requests - before.requests),
    besideMsASecond: (1e6 * (sum(used('all')) - Math.max(...used('all')))) / SAMPLE_MS,
    cpuUs: each('cpu'),
    serverCpuUs: each('serverCpu'),
    output: await client.done,
  };
}
