// Seeded simulations of histories. The rates are those that docs/history.md states.
import { describe, expect, it } from 'vitest';
import { Random } from '../../../functions/worker/values/random.ts';
import { changePoints } from '../../../shared/stats/change-points.ts';

const RUNS = 400;

function simulation(seed: number) {
  const random = new Random(seed);
  const normal = () =>
    Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
  return {
    normal,
    between: (low: number, high: number) => low + Math.floor(random.uniform() * (high - low + 1)),
    history: (length: number, levelAt: (index: number) => number = () => 1) =>
      Array.from({ length }, (_, index) => 1000 * levelAt(index) * (1 + 0.05 * normal())),
  };
}

const shareOf = (holds: () => boolean, runs = RUNS): number =>
  Array.from({ length: runs }, holds).filter(Boolean).length / runs;
const placesIn = (values: number[]): number[] => changePoints(values).map(({ index }) => index);
const areNear = (found: number[], places: number[]): boolean =>
  found.length === places.length && found.every((index, at) => Math.abs(index - places[at]) <= 1);

describe('with 5% of noise', () => {
  it.each([
    [100, 0.85],
    [100, 1.15],
    [30, 0.85],
    [30, 1.15],
  ])(
    'places a step in %i jobs to %f times within one job, and nothing else, nine times in ten',
    (length, ratio) => {
      const { history, between } = simulation(length + 100 * ratio);
      const isPlaced = () => {
        const at = between(10, length - 10);
        return areNear(placesIn(history(length, (index) => (index < at ? 1 : ratio))), [at]);
      };
      expect(shareOf(isPlaced)).toBeGreaterThanOrEqual(0.9);
    },
  );

  it.each([10, 30, 100])('finds a change in at most one in 100 flat histories of %i jobs', (length) => {
    const { history } = simulation(length);
    expect(shareOf(() => placesIn(history(length)).length > 0, 1000)).toBeLessThanOrEqual(0.01);
  });

  it('finds one in at most 5% of flat histories that have eight series', () => {
    const { history } = simulation(8);
    const showsAny = () => Array.from({ length: 8 }).some(() => placesIn(history(100)).length > 0);
    expect(shareOf(showsAny, 200)).toBeLessThanOrEqual(0.05);
  });

  it.each([1, 2])('takes %i freak jobs in a row for no change, wherever they are', (count) => {
    const { history, between } = simulation(count);
    const showsAny = () => {
      const [at, ratio] = [[0, 50 - count, between(0, 48)][between(0, 2)], [0.1, 0.7, 3][between(0, 2)]];
      return placesIn(history(50, (index) => (index >= at && index < at + count ? ratio : 1))).length > 0;
    };
    expect(shareOf(showsAny)).toBeLessThanOrEqual(0.02);
  });

  it('finds a regression and its fix five jobs later', () => {
    const { history } = simulation(5);
    const isFound = () =>
      areNear(placesIn(history(100, (index) => (index >= 40 && index < 45 ? 0.7 : 1))), [40, 45]);
    expect(shareOf(isFound)).toBeGreaterThanOrEqual(0.95);
  });

  it('is seldom misled where a slow day tends to follow a slow day', () => {
    const { normal } = simulation(6);
    const showsAny = () => {
      let level = 0;
      const next = () => {
        level = 0.5 * level + 0.043 * normal();
        return Math.exp(level);
      };
      return placesIn(Array.from({ length: 100 }, next)).length > 0;
    };
    expect(shareOf(showsAny)).toBeLessThanOrEqual(0.05);
  });
});

describe('without noise', () => {
  const levels = (...runs: [number, number][]) => runs.flatMap(([count, value]) => Array(count).fill(value));

  it('gives the levels, which a freak does not move', () => {
    const [change, ...others] = changePoints(levels([5, 100], [1, 3], [5, 100], [3, 80]));
    expect([change, others]).toEqual([
      { index: 11, before: expect.closeTo(100), after: expect.closeTo(80) },
      [],
    ]);
  });

  it('waits for a third job, and passes over a change too small to matter', () => {
    expect(placesIn(levels([20, 100], [2, 50]))).toEqual([]);
    expect(placesIn(levels([200, 100], [200, 101.5]))).toEqual([]);
  });

  it('finds each of many changes in a long history', () => {
    const steps = Array.from({ length: 20 }, (_, step): [number, number] => [100, step % 2 ? 90 : 100]);
    expect(placesIn(levels(...steps))).toEqual(steps.slice(1).map((_, step) => 100 * (step + 1)));
  });
});
