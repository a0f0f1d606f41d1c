// Lines through a few measured points, each with its symbol and perhaps an interval.
import * as Plot from '@observablehq/plot';
import type { Pen } from '../../shared/reports/model/naming.ts';
import { type Spot, tooltip } from './axes.ts';
import { colourOf, strokeOf, symbolOf } from './pens.tsx';

export interface PointLine extends Pen {
  spots: (Spot & { interval: [number, number] | null })[];
}

export const heightsOf = (lines: PointLine[]): (number | null)[] =>
  lines.flatMap(({ spots }) => spots.flatMap(({ y, interval }) => [y, interval?.[1] ?? null]));

export const pointLineMarks = (lines: PointLine[]): Plot.Markish[] => [
  ...lines.flatMap(({ spots, ...pen }) => [
    Plot.ruleX(
      spots.filter(({ interval }) => interval),
      {
        x: 'x',
        y1: ({ interval }) => interval[0],
        y2: ({ interval }) => interval[1],
        stroke: colourOf(pen.target),
      },
    ),
    Plot.line(spots, { x: 'x', y: 'y', ...strokeOf(pen), strokeWidth: 2 }),
    Plot.dot(spots, { x: 'x', y: 'y', r: 4, fill: colourOf(pen.target), symbol: symbolOf(pen.target)[0] }),
  ]),
  tooltip(lines.flatMap(({ spots }) => spots)),
];
