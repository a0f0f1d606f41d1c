import { fileURLToPath } from 'node:url';
import { withNginx, withSleeper } from './http-servers.ts';
import { inPairs, printRatio, printSpread } from './pairs.ts';
import { startClient } from './processes.ts';
import { cellOf, peer, type Rig } from './rig.ts';
import { RUN_SECONDS, steadyState } from './steady-state.ts';

interface Figures {
  rate: number;
  p50: number;
  p999: number;
}

export async function cpuPerRequest(rig: Rig): Promise<void> {
  const wrk = await peer('wrk');
  await withNginx(async (url, nginx) => {
    const args = ['-t1', '-c100', `-d${RUN_SECONDS}s`, url];
    const pairs = await inPairs(
      () => steadyState(nginx, startClient(wrk, args)),
      () => steadyState(nginx, rig.dbswarm(['wrk', ...args]), [rig.servicePid]),
    );
    console.log('HTTP against nginx, 100 connections');
    printRatio('client CPU per request, µs', 'wrk', pairs, ({ cpuUs }) => cpuUs);
    printRatio('of that in the kernel, µs', 'wrk', pairs, ({ kernelUs }) => kernelUs);
    printRatio('requests a second', 'wrk', pairs, ({ output }) =>
      Number(/Requests\/sec: +([\d.]+)/.exec(output)?.[1]),
    );
  });
}

async function againstSleeper(
  rig: Rig,
  delayMs: number,
  connections: number,
  seconds: number,
  isPinned = true,
): Promise<[Figures, Figures][]> {
  const wrk = await peer('wrk');
  const script = fileURLToPath(new URL('wrk-figures.lua', import.meta.url));
  const pairs: [Figures, Figures][] = [];
  await withSleeper(delayMs, async (url) => {
    const args = ['-t1', `-c${connections}`, `-d${seconds}s`, url];
    const theirs = async (): Promise<Figures> =>
      JSON.parse(/{.*}/.exec(await startClient(wrk, ['-s', script, ...args], isPinned).done)?.[0] ?? '');
    const ours = async (): Promise<Figures> => {
      const { tps, latencyMs } = cellOf(await rig.dbswarm(['wrk', '--json', ...args], isPinned).done);
      return { rate: tps, p50: latencyMs.p50 ?? NaN, p999: latencyMs.p999 ?? NaN };
    };
    pairs.push(...(await inPairs(theirs, ours)));
  });
  console.log(
    `HTTP, ${connections} connections, a server that waits ${delayMs} ms, clients on ${isPinned ? 'one' : 'any'} core`,
  );
  return pairs;
}

export async function agreement(rig: Rig): Promise<void> {
  const pairs = await againstSleeper(rig, 10, 100, 8);
  printRatio('requests a second', 'wrk', pairs, ({ rate }) => rate);
  printRatio('p50, ms', 'wrk', pairs, ({ p50 }) => p50);
}

/** wrk collects no garbage and saves nothing, so its tail is the server's and the machine's. As on Lambda, a second core is there to use. */
export async function pauses(rig: Rig): Promise<void> {
  const pairs = await againstSleeper(rig, 100, 500, 12, false);
  printRatio('p99.9, ms', 'wrk', pairs, ({ p999 }) => p999);
  printSpread(
    'p99.9 above wrk, ms',
    pairs.map(([theirs, ours]) => ours.p999 - theirs.p999),
  );
}
