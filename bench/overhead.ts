// What dbswarm costs around its load: waits and memory. Nothing here has a peer, so no process is pinned.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TrialResult } from '../shared/results/result.ts';
import { formatCount } from '../shared/text/format.ts';
import { PAIRS, printSpread, repeatedly } from './pairs.ts';
import { memoryOfLargestChild } from './processes.ts';
import { cellOf, type Rig } from './rig.ts';

const startOf = (trial: TrialResult | undefined): number => Date.parse(trial?.startedAt ?? '');

export async function waits(rig: Rig): Promise<void> {
  await rig.loadData();
  const trialsOf = async (flags: string): Promise<TrialResult[]> =>
    cellOf(await rig.run('oltp_point_select', `--duration=1 ${flags}`, { isPinned: false }).done).trials;

  console.log('Waits, with the data loaded and no host running');
  const helps = await repeatedly(async () => {
    const beganMs = performance.now();
    await rig.dbswarm(['--help'], false).done;
    return performance.now() - beganMs;
  });
  printSpread('dbswarm --help, ms', helps);
  const starts = await repeatedly(async () => {
    const beganMs = Date.now();
    return startOf((await trialsOf('--workers=1'))[0]) - beganMs;
  });
  printSpread('from dbswarm run to the first query, ms', starts);

  const trials = await trialsOf(`--workers=4 --repeats=${2 * PAIRS}`);
  printSpread(
    'between trials of 4 workers, ms',
    trials.slice(1).map((trial, before) => startOf(trial) - startOf(trials[before]) - 1000),
  );
  printSpread(
    'from the first of 4 workers to start to the last, ms',
    trials.map(({ generator }) => generator.startSkewMs ?? NaN),
  );
}

export async function memory(rig: Rig): Promise<void> {
  await rig.loadData();
  const job = rig.run('oltp_read_write', '--workers=1 --connections=500 --duration=610');
  const startedMs = performance.now();
  console.log('A worker with 500 connections on oltp_read_write');
  for (const minutes of [1, 2, 5, 10]) {
    await Promise.race([sleep(startedMs + minutes * 60_000 - performance.now()), job.done]);
    const { nowMb, peakMb } = memoryOfLargestChild(rig.servicePid);
    console.log(`  at minute ${minutes}, MB: resident ${formatCount(nowMb)}, peak ${formatCount(peakMb)}`);
  }
  console.log(`  events: ${formatCount(cellOf(await job.done).events)}`);
}
