import { expect, it } from 'vitest';
import { simulate } from '../../support/simulated-jobs.ts';

const stages = [
  { name: 'calm', duration: 15, connections: 2 },
  { name: 'rush', duration: 15, connections: 16 },
];

it('compares each stage by itself, so that sides can be alike in the calm and apart in the rush', () => {
  const thresholds = { check: 'tps >= baseline - 5%', where: { stage: ['calm', 'rush'] } };
  const job = simulate({ targets: ['a', 'b'], stages, thresholds }, ({ target }) => {
    const trials = (tps: number) =>
      [0, 1, 2].map((repeat) => {
        const own = tps + (target.name === 'a' ? repeat : 2 - repeat);
        return { repeat, events: 15 * own, tps: own, qps: null, latencyMs: { p50: 1, p95: 2, p99: 3 } };
      });
    const stageTrials = [trials(1000), trials(target.name === 'a' ? 4000 : 2000)];
    const figures = stages.map(({ name }, at) => ({ name, rate: null, ...stageTrials[at][1] }));
    return { tps: 2000, cell: { stages: figures, stageTrials } };
  });
  expect(job.stageComparisons.filter(({ metric }) => metric === 'tps')).toMatchObject([
    { stage: 'calm', outcome: 'no_clear_difference' },
    {
      stage: 'rush',
      outcome: 'worse',
      ratio: expect.closeTo(0.5),
      sentence: expect.stringContaining('rush'),
    },
  ]);
  expect(job.checks).toMatchObject([
    { stage: 'calm', outcome: 'pass' },
    { stage: 'rush', outcome: 'fail' },
  ]);
});

it('lets an outage block the other checks only where no threshold expects one', () => {
  const outages = [{ startMs: 5000, durationMs: 3000, affects: 'all', isWhole: true }];
  const cell = { outages, longestGapMs: { all: 3000 } };
  const verdictWith = (...thresholds: string[]) =>
    simulate({ targets: 'a', thresholds }, () => ({ tps: 900, trial: { longestOutageMs: 3000 }, cell }))
      .verdict;
  expect([verdictWith('tps > 5'), verdictWith('tps > 5', 'outage < 9s')]).toEqual(['inconclusive', 'pass']);
});

it("does not fail the target for the generator's lack of ports", () => {
  const cell = { errors: { total: 50, byCode: {} }, warnings: [{ code: 'generator_limit', message: '' }] };
  expect(
    simulate({ targets: 'a', thresholds: 'errors == 0' }, () => ({ tps: 900, cell })).checks,
  ).toMatchObject([{ outcome: 'inconclusive', reason: expect.stringContaining('ran out of ports') }]);
});
