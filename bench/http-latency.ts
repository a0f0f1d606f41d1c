import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { inPairs, printRatio } from './pairs.ts';
import { type Client, pinServer, startClient } from './processes.ts';
import { peer, type Rig } from './rig.ts';

const SLEEP_MS = 10;
const UNIT_MS: Record<string, number> = { us: 0.001, ms: 1, s: 1000 };

/** Both print wrk's report. */
async function figuresOf({ done }: Client): Promise<{ rate: number; p50Ms: number }> {
  const report = await done;
  const [, p50, unit = ''] = /50% +([\d.]+)(\w+)/.exec(report) ?? [];
  return {
    rate: Number(/Requests\/sec: +([\d.]+)/.exec(report)?.[1]),
    p50Ms: Number(p50) * (UNIT_MS[unit] ?? NaN),
  };
}

export async function httpLatency(rig: Rig): Promise<void> {
  const wrk = await peer('wrk');
  // This process is the server.
  await pinServer(process.pid);
  const server = createServer((_, response) => setTimeout(() => response.end('ok'), SLEEP_MS));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const args = [
    '-t1',
    '-c100',
    '-d8s',
    '--latency',
    `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
  ];
  try {
    const pairs = await inPairs(
      () => figuresOf(startClient(wrk, args)),
      () => figuresOf(rig.dbswarm(['wrk', ...args])),
    );
    console.log(`HTTP, 100 connections, a server that sleeps ${SLEEP_MS} ms`);
    printRatio(
      'requests a second',
      'wrk',
      pairs.map(([theirs, ours]) => [theirs.rate, ours.rate]),
    );
    printRatio(
      'p50, ms',
      'wrk',
      pairs.map(([theirs, ours]) => [theirs.p50Ms, ours.p50Ms]),
    );
  } finally {
    server.close().closeAllConnections();
  }
}
