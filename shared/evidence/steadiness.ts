// Looks in a trial's series for a dip or a drift, which its mean would hide.
import type { SeriesPoint } from '../results/result.ts';
import { quantileOf, sum } from '../stats/estimate.ts';
import { formatFigure } from '../text/format.ts';

/** With this many events, chance alone moves a stretch by 7%, and a dip is four times that. */
const EVENTS_A_STRETCH = 200;
const DIP_BELOW = 0.7;
/** A dip must cost this share of the trial's events, unless it is close to a standstill. */
const LEAST_LOSS = 0.02;
const STANDSTILL = 0.2;
const LEAST_DRIFT = 0.2;

interface Stretch {
  from: number;
  to: number;
  tps: number;
}

type Point = Pick<SeriesPoint, 'endSeconds' | 'seconds' | 'tps'>;

function join(parts: Stretch[]): Stretch {
  const [from, to] = [parts[0]?.from ?? 0, parts.at(-1)?.to ?? 0];
  const lengths = parts.map((part) => part.to - part.from);
  return { from, to, tps: sum(parts.map(({ tps }, index) => tps * (lengths[index] ?? 0))) / sum(lengths) };
}

function stretchesOf(points: Point[]): Stretch[] {
  const length = quantileOf(
    points.map(({ seconds }) => seconds),
    0.75,
  );
  const whole = points
    .filter(({ seconds }) => seconds >= length / 2)
    .map(({ endSeconds, seconds, tps }) => ({ from: endSeconds - seconds, to: endSeconds, tps }));
  const usualEvents =
    quantileOf(
      whole.map(({ tps }) => tps),
      0.75,
    ) * length;
  const size = Math.ceil(Math.max(EVENTS_A_STRETCH / usualEvents, 0.5 / length));
  return Array.from({ length: Math.floor(whole.length / size) }, (_, index) =>
    join(whole.slice(index * size, (index + 1) * size)),
  );
}

const at = (seconds: number): string => `${Number(seconds.toFixed(1))} s`;

function dipIn(stretches: Stretch[]): { text: string; isInside: boolean } | undefined {
  // The upper quartile, since a dip can last for half the trial.
  const usual = quantileOf(
    stretches.map(({ tps }) => tps),
    0.75,
  );
  const runs: Stretch[][] = [[]];
  for (const stretch of stretches) {
    if (stretch.tps < DIP_BELOW * usual) runs.at(-1)?.push(stretch);
    else runs.push([]);
  }
  const whole = join(stretches);
  const [worst] = runs
    .filter((run) => run.length)
    .map((run) => ({ ...join(run), lowest: Math.min(...run.map(({ tps }) => tps)) }))
    .map((dip) => ({ ...dip, loss: ((1 - dip.tps / usual) * (dip.to - dip.from)) / (whole.to - whole.from) }))
    .filter(({ loss, lowest }) => loss >= LEAST_LOSS || lowest < STANDSTILL * usual)
    .sort((a, b) => b.loss - a.loss);
  if (!worst) return undefined;
  const lowest = worst.lowest < 0.95 * worst.tps ? ` (${formatFigure(worst.lowest)} at worst)` : '';
  return {
    text: `dipped from about ${formatFigure(usual)} to ${formatFigure(worst.tps)} tps${lowest} between ${at(worst.from)} and ${at(worst.to)}`,
    isInside: worst.from > whole.from && worst.to < whole.to,
  };
}

function driftIn(stretches: Stretch[]): string | undefined {
  const third = Math.floor(stretches.length / 3);
  if (third < 2) return undefined;
  const [early, late] = [stretches.slice(0, third), stretches.slice(-third)];
  const [before, after] = [join(early), join(late)];
  const [lower, higher] = (before.tps < after.tps ? [early, late] : [late, early]).map((part) =>
    part.map(({ tps }) => tps),
  );
  // The two ends must hardly overlap, or it is noise or a dip.
  const isApart = quantileOf(lower ?? [], 0.75) < (1 - LEAST_DRIFT / 2) * quantileOf(higher ?? [], 0.25);
  if (!isApart || Math.min(before.tps, after.tps) > (1 - LEAST_DRIFT) * Math.max(before.tps, after.tps))
    return undefined;
  return `drifted ${after.tps < before.tps ? 'down' : 'up'} from ${formatFigure(before.tps)} tps before ${at(before.to)} to ${formatFigure(after.tps)} after ${at(after.from)}`;
}

/** Completes "Throughput ...". Null for a steady trial, or one too short to tell. */
export function unsteadinessOf(points: Point[]): string | null {
  const stretches = stretchesOf(points);
  if (stretches.length < 3) return null;
  const dip = dipIn(stretches);
  return (dip?.isInside ? dip.text : (driftIn(stretches) ?? dip?.text)) ?? null;
}
