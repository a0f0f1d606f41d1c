import type { CellResult } from '../../contract/result.ts';

/** [nines, latency in ms]. One nine is the 90th percentile, two the 99th. */
export type CurvePoint = [number, number];

const STEPS_A_NINE = 10;
const LOGGED = { p50: 0.5, p75: 0.75, p90: 0.9, p95: 0.95, p99: 0.99, p999: 0.999 } as const;

const ninesOf = (share: number): number => Number((-Math.log10(1 - share)).toFixed(3));

/** Out to the slowest event: of a thousand, that is just past the 99.9th percentile. A log gives only a few points. */
export function latencyCurve({ spread, latencyMs }: Pick<CellResult, 'spread' | 'latencyMs'>): CurvePoint[] {
  if (!spread?.buckets.length) {
    return Object.entries(LOGGED).flatMap(([name, share]): CurvePoint[] => {
      const ms = latencyMs[name as keyof typeof LOGGED];
      return ms ? [[ninesOf(share), ms]] : [];
    });
  }
  const total = spread.buckets.reduce((sum, [, events]) => sum + events, 0);
  const lastStep = Math.floor(STEPS_A_NINE * Math.log10(total) + 1e-9) + 1;
  const points: CurvePoint[] = [];
  let below = 0;
  for (const [ms, events] of spread.buckets) {
    below += events;
    // Nearest rank: a percentile is here if no more than its share of the events is slower.
    const isHere = (step: number): boolean => total - below <= total / 10 ** (step / STEPS_A_NINE) + 1e-6;
    while (points.length <= lastStep && isHere(points.length))
      points.push([points.length / STEPS_A_NINE, Math.min(ms, latencyMs.max ?? ms)]);
  }
  return points;
}
