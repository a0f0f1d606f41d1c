// What dbswarm costs around its load: waits and memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatCount } from '../shared/base/text/format.ts';
import type { TrialResult } from '../shared/contract/result.ts';
import { PAIRS, printSpread, repeatedly } from './pairs.ts';
import { memoryOfLargestChild } from './processes.ts';
import { cellOf, type Rig } from './rig.ts';
import { loadBegun } from './steady-state.ts';

const startOf = (trial: TrialResult | undefined): number => Date.parse(trial?.startedAt ?? '');

async function timeToStop(rig: Rig): Promise<number> {
  const executed = (): Promise<number> => rig.status('Com_stmt_execute');
  const job = rig.run('oltp_point_select', '--duration=1h --workers=2', { isPinned: false });
  await loadBegun(executed, job);
  // Workers look for a cancel once a second, so it may come at any point of that.
  await sleep(1000 * Math.random());
  const beganMs = performance.now();
  job.child.kill('SIGINT');
  let [count, lastMs] = [0, beganMs];
  for (; job.child.exitCode === null; await sleep(20)) {
    const now = await executed();
    if (now > count) [count, lastMs] = [now, performance.now()];
  }
  return lastMs - beganMs;
}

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
  printSpread('from Ctrl-C to the last query, ms', await repeatedly(() => timeToStop(rig)));
}

async function printMemory(rig: Rig, what: string, flags: string, times: number[]): Promise<void> {
  const job = rig.run('oltp_read_write', `--workers=1 --duration=${Math.max(...times) + 5} ${flags}`);
  const startedMs = performance.now();
  console.log(`A worker ${what} on oltp_read_write`);
  for (const seconds of times) {
    await Promise.race([sleep(startedMs + seconds * 1000 - performance.now()), job.done]);
    const { nowMb, peakMb } = memoryOfLargestChild(rig.servicePid);
    console.log(`  after ${seconds} s, MB: resident ${formatCount(nowMb)}, peak ${formatCount(peakMb)}`);
  }
  console.log(`  tps: ${formatCount(cellOf(await job.done).tps)}`);
}

export async function memory(rig: Rig): Promise<void> {
  await rig.loadData();
  await printMemory(rig, 'with 500 connections', '--connections=500', [60, 120, 300, 600]);
  // Long enough for that worker to be retired.
  await sleep(4000);
  await printMemory(rig, 'offered 100,000 events a second', '--connections=32 --rate=100000', [15, 30, 60]);
}
