import { formatFigure } from '../shared/text/format.ts';

export const PAIRS = Number(process.env.PAIRS ?? 7);

export const median = (values: number[]): number => {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
};

/** Runs the two sides in turn, swapping who goes first, so that the machine's drift hits both. */
export async function inPairs<Figures>(
  peer: () => Promise<Figures>,
  ours: () => Promise<Figures>,
): Promise<[Figures, Figures][]> {
  const pairs: [Figures, Figures][] = [];
  for (let pair = 0; pair < PAIRS; pair++) {
    const early = pair % 2 ? await ours() : undefined;
    pairs.push([await peer(), early ?? (await ours())]);
  }
  return pairs;
}

export function printRatio(what: string, peerName: string, pairs: [number, number][]): void {
  const ratios = pairs.map(([theirs, ours]) => ours / theirs);
  const [theirs, ours] = [0, 1].map((side) => formatFigure(median(pairs.map((pair) => pair[side] ?? NaN))));
  const [middle, low, high] = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map((ratio) =>
    ratio.toFixed(2),
  );
  console.log(`  ${what}: ${peerName} ${theirs}, dbswarm ${ours}, ratio ${middle} (${low} to ${high})`);
}
