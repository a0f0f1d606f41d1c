import { formatFigure } from '../shared/base/text/format.ts';

export const PAIRS = Number(process.env.PAIRS ?? 7);

export const median = (values: number[]): number => {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
};

/** Runs the two sides in turn, swapping who goes first, so that the machine's drift hits both. */
export async function inPairs<Theirs, Ours>(
  peer: () => Promise<Theirs>,
  ours: () => Promise<Ours>,
): Promise<[Theirs, Ours][]> {
  const pairs: [Theirs, Ours][] = [];
  for (let pair = 0; pair < PAIRS; pair++) {
    const early = pair % 2 ? await ours() : undefined;
    pairs.push([await peer(), early ?? (await ours())]);
  }
  return pairs;
}

export async function repeatedly<Figures>(measure: () => Promise<Figures>): Promise<Figures[]> {
  const all: Figures[] = [];
  while (all.length < PAIRS) all.push(await measure());
  return all;
}

function spreadOf(values: number[], format: (value: number) => string): string {
  return `${format(median(values))} (${format(Math.min(...values))} to ${format(Math.max(...values))})`;
}

export function printSpread(what: string, values: number[]): void {
  console.log(`  ${what}: ${spreadOf(values, formatFigure)}`);
}

/** `sides` names the peer, or else both sides. */
export function printRatio<Figures>(
  what: string,
  sides: string | [string, string],
  pairs: [Figures, Figures][],
  figure: (figures: Figures) => number | null,
): void {
  const [first, second] = typeof sides === 'string' ? [sides, 'dbswarm'] : sides;
  const of = (side: 0 | 1): number[] => pairs.map((pair) => figure(pair[side]) ?? NaN);
  const ratios = of(1).map((ours, pair) => ours / (of(0)[pair] ?? NaN));
  const medians = `${first} ${formatFigure(median(of(0)))}, ${second} ${formatFigure(median(of(1)))}`;
  console.log(`  ${what}: ${medians}, ratio ${spreadOf(ratios, (ratio) => ratio.toFixed(2))}`);
}
