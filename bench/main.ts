// `npm run bench` runs every measure, and `npm run bench -- WORD` those whose name holds the word.
import { availableParallelism, cpus } from 'node:os';
import { cpuPerQuery } from './cpu-per-query.ts';
import { httpLatency } from './http-latency.ts';
import { PAIRS } from './pairs.ts';
import { reportOpening } from './report-opening.ts';
import { type Rig, setUp } from './rig.ts';
import { lateness, startSkew } from './timing.ts';

const MEASURES: Record<string, (rig: Rig) => Promise<void>> = {
  point_select: (rig) => cpuPerQuery(rig, 'oltp_point_select'),
  read_write: (rig) => cpuPerQuery(rig, 'oltp_read_write'),
  skew: startSkew,
  lateness,
  http: httpLatency,
  report: reportOpening,
};

const words = process.argv.slice(2);
const chosen = Object.entries(MEASURES).filter(
  ([name]) => !words.length || words.some((word) => name.includes(word)),
);
if (process.platform !== 'linux' || availableParallelism() < 2 || chosen.length === 0) {
  console.error(
    `The benchmark needs Linux and two cores. Its measures are: ${Object.keys(MEASURES).join(', ')}.`,
  );
  process.exit(2);
}

const rig = await setUp();
try {
  console.log(
    `${cpus()[0]?.model}, ${availableParallelism()} cores; Node ${process.version}; ${rig.serverVersion}`,
  );
  console.log(`Ratios are dbswarm over its peer: the median of ${PAIRS} pairs, and their range.\n`);
  for (const [, measure] of chosen) await measure(rig);
} finally {
  await rig.close();
}
