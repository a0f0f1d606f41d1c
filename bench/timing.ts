import type { CellResult, JobResult } from '../shared/results/result.ts';
import { formatFigure } from '../shared/text/format.ts';
import { median, PAIRS } from './pairs.ts';
import type { Rig } from './rig.ts';

async function measure(rig: Rig, flags: string, isPinned = true): Promise<CellResult> {
  const args = [
    'run',
    '--json',
    '--target',
    rig.url,
    '--workload=oltp_point_select',
    '--set=tableSize=100000',
    ...flags.split(' '),
  ];
  return (JSON.parse(await rig.dbswarm(args, isPinned).done) as JobResult).cells[0] as CellResult;
}

export async function startSkew(rig: Rig): Promise<void> {
  const flags = `--workers=4 --connections=8 --duration=1 --warmup=0 --repeats=${2 * PAIRS}`;
  for (const isPinned of [false, true]) {
    const skews = (await measure(rig, flags, isPinned)).trials.map(
      ({ generator }) => generator.startSkewMs ?? NaN,
    );
    console.log(`4 workers ${isPinned ? 'crowded on one core' : 'on any core'}, ${skews.length} trials`);
    console.log(
      `  start skew, ms: median ${formatFigure(median(skews))}, worst ${formatFigure(Math.max(...skews))}`,
    );
  }
}

export async function lateness(rig: Rig): Promise<void> {
  const { generator } = await measure(
    rig,
    '--workers=1 --connections=8 --rate=1000 --duration=10 --warmup=2',
  );
  console.log('1,000 events a second');
  console.log(
    `  the generator's lateness, ms: p50 ${generator.latenessMs?.p50}, p99 ${generator.latenessMs?.p99}`,
  );
}
