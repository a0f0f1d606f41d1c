import * as Plot from '@observablehq/plot';
import { formatFigure } from '../../shared/base/text/format.ts';
import { shortener } from '../../shared/base/text/shorten.ts';
import type { Bar, BarChart } from '../../shared/reports/model/bars.ts';
import { along, FRAME, tickText } from './axes.ts';
import { Chart } from './chart.tsx';
import { colourOf } from './pens.tsx';

const CHARACTER_WIDTH = 7.2;

/** A row for each bar, and one above each group for its name. */
function rowsOf<Some extends Bar>(bars: Some[]) {
  const headings: { y: number; text: string }[] = [];
  const rows = bars.map((bar, index) => {
    if (bar.group && bar.group !== bars[index - 1]?.group)
      headings.push({ y: index + headings.length + 0.1, text: bar.group });
    return { ...bar, y: index + headings.length };
  });
  return { rows, headings };
}

/** The frame of a chart with a row for each bar: its name on the left, and its text on the right. */
export function rowFrame<Some extends Bar>(bars: Some[], width: number) {
  const { rows, headings } = rowsOf(bars);
  const count = rows.length + headings.length;
  const rowHeight = count > 12 ? 17 : 30;
  const mostLetters = Math.floor((0.38 * width) / CHARACTER_WIDTH);
  const room = (texts: string[]): number =>
    16 + CHARACTER_WIDTH * Math.min(mostLetters, Math.max(...texts.map(({ length }) => length)));
  const [marginLeft, marginRight] = [room(rows.map(({ name }) => name)), room(rows.map(({ text }) => text))];
  const shorten = shortener(
    rows.map(({ name }) => name),
    mostLetters,
  );
  const frame = {
    ...FRAME,
    ...{ width, marginLeft, marginRight, marginTop: 4 },
    height: count * rowHeight + 4 + FRAME.marginBottom,
    y: { axis: null, domain: [count - 0.5, -0.5] },
  };
  const labels = [
    Plot.text(rows, {
      y: 'y',
      text: ({ name }) => shorten(name),
      ...{ frameAnchor: 'left', textAnchor: 'end', dx: -8 },
    }),
    Plot.text(rows, { y: 'y', text: 'text', frameAnchor: 'right', textAnchor: 'start', dx: 10 }),
    Plot.text(headings, {
      ...{ y: 'y', text: 'text', frameAnchor: 'left', dx: -marginLeft },
      ...{ fontWeight: 600, stroke: 'var(--paper)', fill: 'currentColor' },
    }),
  ];
  return { rows, count, frame, labels };
}

function draw({ bars, unit, leastSpan }: BarChart, width: number): Element {
  const { rows, count, frame, labels } = rowFrame(bars, width);
  const known = rows.filter(({ value }) => value !== null);
  const spans = rows.flatMap(({ y, interval }) =>
    interval ? [{ y, low: interval[0], high: interval[1] }] : [],
  );
  const caps = spans.flatMap(({ y, low, high }) => [low, high].map((x) => ({ x, y1: y - 0.2, y2: y + 0.2 })));
  return Plot.plot({
    ...frame,
    x: { ...along(unit), grid: true, nice: true, tickSpacing: 64, tickFormat: tickText },
    marks: [
      Plot.rect(known, {
        x1: 0,
        x2: 'value',
        y1: ({ y }) => y - 0.38,
        y2: ({ y }) => y + 0.38,
        fill: ({ target }) => colourOf(target),
        title: ({ name, text, interval }) =>
          `${name}: ${text}${interval ? `\n95% interval ${interval.map(formatFigure).join(' to ')}` : ''}`,
      }),
      Plot.ruleX([0]),
      Plot.ruleX(leastSpan, { stroke: 'none' }),
      Plot.ruleY(spans, { y: 'y', x1: 'low', x2: 'high', strokeWidth: 1.5 }),
      Plot.ruleX(caps, { x: 'x', y1: 'y1', y2: 'y2', strokeWidth: 1.5 }),
      Plot.dot(
        rows.flatMap(({ y, trials }) => trials.map((x) => [x, y + 0.24])),
        { r: count > 12 ? 1.7 : 2.4, fill: 'var(--paper)', stroke: 'currentColor', strokeWidth: 1 },
      ),
      ...labels,
    ],
  });
}

export function Bars({ chart }: { chart: BarChart }) {
  return (
    <figure>
      <figcaption>
        <b>{chart.title}.</b> {chart.note}
      </figcaption>
      <Chart label={`${chart.title}, as bars`} data={chart} draw={(width) => draw(chart, width)} />
    </figure>
  );
}
