import * as Plot from '@observablehq/plot';
import { useState } from 'preact/hooks';
import { groupBy, unique } from '../../../shared/base/group-by.ts';
import { formatFigure, plural, printable } from '../../../shared/base/text/format.ts';
import type { History } from '../../../shared/contract/history.ts';
import type { JobSummary } from '../../../shared/contract/result.ts';
import { commitOf } from '../../../shared/reports/model/naming.ts';
import { allPrintable } from '../../../shared/reports/model/report-model.ts';
import { FRAME, fromZero } from '../../charts/axes.ts';
import { Chart } from '../../charts/chart.tsx';
import { heightsOf, Legend, type PointLine, pointLineMarks } from '../../charts/pens.tsx';
import { Choice } from '../../parts/controls.tsx';
import { Heads, Scroller } from '../../parts/data-table.tsx';
import { Loading, useLoad } from '../../parts/loading.tsx';
import { timeText } from '../../parts/time-text.ts';
import { api } from '../api.ts';
import { compareLink, jobLink, useTitle } from '../navigation.ts';

const tickOf = (job: JobSummary): string => commitOf(job) ?? timeText(job.createdAt).slice(5, 16);

/** A spot's x is the index of its job in `names`. */
function TrendChart({ lines, names, unit }: { lines: PointLine[]; names: string[]; unit: string }) {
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

function Trend({ jobs, series }: History) {
  const loads = groupBy(series, ({ load }) => load);
  const [loadIndex, setLoadIndex] = useState(0);
  const [chosen, setChosen] = useState<string>();
  const all = loads[loadIndex];
  if (!all) return <p class="notice">These jobs have no figures. Run one that measures something.</p>;
  const metrics = unique(all.map(({ metric }) => metric));
  const { load, metric, unit } =
    all.find((one) => one.metric === chosen) ?? all.find(({ headline }) => headline) ?? all[0];
  const shown = all.filter((one) => one.metric === metric);
  const targets = unique(series.map(({ target }) => target));
  const lines = shown.map(
    ({ target, points }): PointLine => ({
      ...{ name: target, target: targets.indexOf(target), dash: 0 },
      spots: jobs.map((job, x) => {
        const { value: y = null, interval = null } = points.find((point) => point.job === job.id) ?? {};
        return { x, y, interval, title: () => `${target}, ${tickOf(job)}:  ${formatFigure(y)}` };
      }),
    }),
  );
  const rows = jobs.map((job, index) => {
    const before = jobs[index - 1];
    const codes = shown.flatMap(({ points }) => points.find((point) => point.job === job.id)?.warnings ?? []);
    return (
      <tr key={job.id}>
        <td class="keeps">
          <a href={jobLink(job.id)}>{timeText(job.createdAt)}</a>
        </td>
        <td>{commitOf(job) ?? '-'}</td>
        {lines.map(({ name, spots }) => (
          <td key={name}>{formatFigure(spots[index]?.y)}</td>
        ))}
        <td>{unique(codes).join(', ')}</td>
        <td>{before && <a href={compareLink(job.id, before.id)}>With the one before</a>}</td>
      </tr>
    );
  });

  return (
    <>
      <div class="controls">
        <Choice
          label="Load"
          options={loads.map(([one]) => one.load)}
          chosen={loadIndex}
          onChoose={setLoadIndex}
        />
        <Choice
          label="Figure"
          options={metrics}
          chosen={metrics.indexOf(metric)}
          onChoose={(index) => setChosen(metrics[index])}
        />
      </div>
      <figure>
        <figcaption>
          <b>{load}.</b> The last {plural(jobs.length, 'job')} that succeeded.
          {lines.some(({ spots }) => spots.some(({ interval }) => interval)) &&
            ' An upright line is the 95% interval within one job; jobs vary more than that.'}
        </figcaption>
        <Legend pens={lines} hasSymbols />
        <TrendChart lines={lines} names={jobs.map(tickOf)} unit={unit} />
      </figure>
      <Scroller label="Jobs of the trend">
        <table>
          <Heads
            names={['job', 'commit', ...lines.map(({ name }) => `${name}, ${unit}`), 'warnings', 'compare']}
          />
          <tbody>{rows.toReversed()}</tbody>
        </table>
      </Scroller>
    </>
  );
}

export function TrendPage({ name }: { name: string }) {
  useTitle(`Trend of ${printable(name)}`);
  const loaded = useLoad(name, async () =>
    name ? allPrintable(await api().history({ name })) : { jobs: [], series: [] },
  );
  return (
    <>
      <h1>Trend of {printable(name)}</h1>
      <Loading what="jobs" loaded={loaded}>
        {(history) =>
          history.jobs.length ? (
            <Trend {...history} />
          ) : (
            <p class="notice">
              No job of this name has succeeded. Run it with <code>--label commit=SHA</code> for each commit,
              or <a href="#/jobs">choose another</a>.
            </p>
          )
        }
      </Loading>
    </>
  );
}
