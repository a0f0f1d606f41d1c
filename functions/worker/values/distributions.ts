import type { Distribution } from '../../../shared/workloads/plan.ts';
import type { Random } from './random.ts';

/** Gives a whole number from 0 to `size` - 1. */
export type Sampler = (random: Random) => number;

export function sampler(distribution: Distribution, size: number): Sampler {
  switch (distribution.type) {
    case 'uniform':
      return (random) => Math.floor(random.uniform() * size);
    case 'gaussian':
      return gaussian(distribution.iterations, size);
    case 'pareto': {
      const power = Math.log(distribution.h) / Math.log(1 - distribution.h);
      return (random) => Math.min(Math.floor(random.uniform() ** power * size), size - 1);
    }
    case 'zipfian':
      return zipfian(distribution.exponent, size);
    case 'special':
      return special(distribution, size);
  }
}

function gaussian(iterations: number, size: number): Sampler {
  return (random) => {
    let sum = 0;
    for (let draw = 0; draw < iterations; draw++) sum += random.uniform();
    return Math.floor((sum / iterations) * size);
  };
}

/** The draw that chooses the hot band also places the value, so only the band's upper part is hit. */
function special(
  { iterations, bandPercent, hotPercent }: Distribution & { type: 'special' },
  size: number,
): Sampler {
  const cold = gaussian(iterations, size);
  const coldShare = 1 - hotPercent / 100;
  const width = (size * bandPercent) / 100;
  const from = (size - width) / 2;
  return (random) => {
    const draw = random.uniform();
    return draw < coldShare ? cold(random) : Math.min(Math.floor(from + draw * (width + 1)), size - 1);
  };
}

/** Rejection-inversion (Hörmann and Derflinger, 1996), which needs no table however large the range. */
function zipfian(exponent: number, size: number): Sampler {
  const rest = 1 - exponent;
  const area = (x: number): number => (rest === 0 ? Math.log(x) : Math.expm1(rest * Math.log(x)) / rest);
  const inverse = (y: number): number => Math.exp(rest === 0 ? y : Math.log1p(Math.max(rest * y, -1)) / rest);
  const low = area(1.5) - 1;
  const high = area(size + 0.5);
  return (random) => {
    for (;;) {
      const y = low + random.uniform() * (high - low);
      const rank = Math.min(Math.max(Math.round(inverse(y)), 1), size);
      if (y >= area(rank + 0.5) - rank ** -exponent) return rank - 1;
    }
  };
}
