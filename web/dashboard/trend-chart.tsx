import * as Plot from '@observablehq/plot';
import { FRAME, fromZero } from '../charts/axes.ts';
import { Chart } from '../charts/chart.tsx';
import { heightsOf, type PointLine, pointLineMarks } from '../charts/point-lines.ts';

/** A spot's x is the index of its job in `names`. */
export function TrendChart({ lines, names, unit }: { lines: PointLine[]; names: string[]; unit: string }) {
  const draw = (width: number) =>
    Plot.plot({
      ...{ ...FRAME, width, height: 360, marginBottom: 100 },
      x: {
        ...{ label: 'commit, or time of the job; oldest first', labelAnchor: 'center', labelArrow: false },
        domain: [-0.5, names.length - 0.5],
        ticks: [...names.keys()],
        tickFormat: (index) => names[index],
        tickRotate: -40,
      },
      y: fromZero(unit, heightsOf(lines)),
      marks: pointLineMarks(lines),
    });
  return <Chart label={`${unit} over jobs`} data={[lines, names, unit]} draw={draw} />;
}
