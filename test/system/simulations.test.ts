// The error rates that docs/statistics.md states. Each test prints its figure.
import { createHash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { baselineFrom, type Measure, simulate } from '../support/simulated-jobs.ts';

const JOBS = 2000;
const TRIAL_NOISE = 0.03;
const DRIFT_A_TRIAL = 0.002;
/** Three standard errors of a 5% share of the jobs. */
const SLACK = 3 * Math.sqrt((0.05 * 0.95) / JOBS);

/** Standard normal values that depend only on the seed. */
function normals(seed: string): () => number {
  let drawn = 0;
  return () => {
    const bytes = createHash('sha256').update(`${seed}/${drawn++}`).digest();
    const [u, v] = [0, 6].map((at) => (bytes.readUIntBE(at, 6) + 0.5) / 2 ** 48);
    return Math.sqrt(-2 * Math.log(u)) * Math.cos(2 * Math.PI * v);
  };
}

/** A server that slows as the job goes on. Target b is `ratio` times as fast as the others. */
const server =
  (normal: () => number, ratio = 1, level = 1): Measure =>
  ({ target }, { position }) => {
    const truth = 5000 * level * (target.name === 'b' ? ratio : 1) * (1 - DRIFT_A_TRIAL) ** position;
    // Each metric is corrected by itself, so latencies would only take time.
    return { tps: truth * (1 + TRIAL_NOISE * normal()), p99: 0 };
  };

/** The mean of each figure over the jobs. */
async function overJobs(title: string, one: (normal: () => number) => Record<string, number | boolean>) {
  const normal = normals(title);
  const means: Record<string, number> = {};
  for (let job = 0; job < JOBS; job++) {
    for (const [name, value] of Object.entries(one(normal)))
      means[name] = (means[name] ?? 0) + Number(value) / JOBS;
    if (job % 50 === 0) await breathe();
  }
  const figures = Object.entries(means).map(([name, value]) => `${name} ${value.toFixed(4)}`);
  process.stdout.write(`${title}: ${figures.join(', ')}\n`);
  return means;
}

const PAIR = { targets: ['a', 'b'] };
const FIVE_REPEATS = { ...PAIR, repeats: 5 };
const GATE = { ...PAIR, thresholds: ['tps >= baseline - 5%'] };
const STORED = { targets: 'a', repeats: 3 };
const counting = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
const headlines = (job) => job.comparisons.filter(({ headline }) => headline);
const isDifferent = ({ outcome }) => outcome === 'better' || outcome === 'worse';

describe('2,000 simulated jobs', () => {
  it.each([
    ['1 comparison', PAIR, 1],
    ['24 comparisons of 2 targets', { ...PAIR, connections: counting(24) }, 24],
    ['24 comparisons of 25 targets', { targets: counting(25).map((number) => `t${number}`) }, 24],
  ])(
    'seldom find a difference between identical targets, and cover the truth: %s',
    async (title, body, count) => {
      const { different, covered, comparisons } = await overJobs(`identical, ${title}`, (normal) => {
        const found = headlines(simulate(body, server(normal)));
        const covering = found.filter(({ interval: [low, high] }) => low <= 1 && high >= 1);
        return {
          different: found.some(isDifferent),
          covered: covering.length / found.length,
          comparisons: found.length,
        };
      });
      expect(comparisons).toBeCloseTo(count);
      expect(different).toBeLessThan(0.05 + SLACK);
      expect(covered).toBeGreaterThan(0.95 - SLACK);
      expect(covered).toBeLessThan(0.975);
    },
  );

  it('call a 15% regression worse, from 5 repeats', async () => {
    const { worse, covered } = await overJobs('15% regression', (normal) => {
      const [{ outcome, interval }] = headlines(simulate(FIVE_REPEATS, server(normal, 0.85)));
      return { worse: outcome === 'worse', covered: interval[0] <= 0.85 && interval[1] >= 0.85 };
    });
    expect(worse).toBeGreaterThanOrEqual(0.9);
    expect(Math.abs(covered - 0.95)).toBeLessThan(SLACK);
  });

  const gate = (title: string, ratio: number) =>
    overJobs(`gate, ${title}`, (normal) => {
      const { verdict, cells } = simulate(GATE, server(normal, ratio));
      return { pass: verdict === 'pass', fail: verdict === 'fail', repeats: cells[1].trials.length };
    });

  it('pass identical targets through a 5% gate', async () => {
    expect((await gate('identical', 1)).pass).toBeGreaterThanOrEqual(0.9);
  });

  it('stop a 10% regression at a 5% gate', async () => {
    const { pass, fail } = await gate('10% regression', 0.9);
    expect(pass).toBeLessThan(0.01);
    expect(fail).toBeGreaterThan(0.9);
  });

  it('keep the error rate right at the limit, however often they look', async () => {
    const { pass, fail } = await gate('5% regression', 0.95);
    expect(Math.max(pass, fail)).toBeLessThanOrEqual(0.05);
  });

  it.each([3, 1])(
    'seldom call an unchanged system different from 10 stored jobs, with repeats: %i',
    async (repeats) => {
      const body = { ...STORED, repeats, baseline: 'branch=main' };
      const { different } = await overJobs(`stored baseline, repeats ${repeats}`, (normal) => {
        const onAnotherDay = () => server(normal, 1, 1 + 0.03 * normal());
        const stored = counting(10).map(() => simulate(STORED, onAnotherDay()));
        const job = simulate(body, onAnotherDay(), baselineFrom(stored));
        return { different: isDifferent(headlines(job)[0]) };
      });
      expect(different).toBeLessThan(0.05 + SLACK);
      expect(different).toBeGreaterThan(0.01);
    },
  );
});
