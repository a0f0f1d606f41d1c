import { useState } from 'preact/hooks';
import { groupBy } from '../../../shared/base/group-by.ts';
import { excerpt, formatFigure, plural, printable } from '../../../shared/base/text/format.ts';
import type { CellResult, JobResult, JobSummary } from '../../../shared/contract/result.ts';
import { keyBy, nameBy } from '../../../shared/planning/factors.ts';
import { throughputUnit } from '../../../shared/reports/model/naming.ts';
import { allPrintable } from '../../../shared/reports/model/report-model.ts';
import { workloadFacts } from '../../../shared/reports/model/set-up.ts';
import { meanInterval } from '../../../shared/stats/estimate.ts';
import { Legend } from '../../charts/pens.tsx';
import type { PointLine } from '../../charts/point-lines.ts';
import { Choice } from '../../parts/choice.tsx';
import { Heads, Scroller } from '../../parts/data-table.tsx';
import { Loading } from '../../parts/loading.tsx';
import { timeText } from '../../parts/time-text.ts';
import { useLoad } from '../../parts/use-load.ts';
import { api } from '../api.ts';
import { compareLink, jobLink } from '../links.ts';
import { TrendChart } from '../trend-chart.tsx';
import { useTitle } from '../use-title.ts';

const MOST_JOBS = 30;
const METRICS = ['tps', 'p50', 'p95', 'p99'] as const;

/** A search stands in a trend as the cell at the rate that it found, under the name of its objective. */
type Point = CellResult & { objective?: string };

const pointsOf = ({ cells, capacity }: JobResult): Point[] =>
  capacity.length
    ? capacity.flatMap(({ cell: id, slo }) =>
        cells
          .filter((cell) => cell.id === id)
          .map((cell) => ({ ...cell, tps: cell.rate ?? 0, rate: null, trials: [], objective: slo })),
      )
    : cells;

/** Cells are on one line only if every option agrees: a change of data size is no change of speed. */
const loadKey = (cell: Point): string =>
  cell.workload + keyBy(cell, ['variant', 'connections', 'rate']) + cell.objective;

const loadName = (cell: Point): string =>
  [
    cell.workload,
    nameBy(cell, ['variant', 'connections', 'rate']),
    workloadFacts(cell),
    cell.objective && `highest rate with ${cell.objective}`,
  ]
    .filter(Boolean)
    .join(', ');

/** A hash is cut to its usual seven digits, and a tag is left to be read. */
const commitOf = ({ labels: { commit }, createdAt }: JobSummary): string =>
  commit ? excerpt(commit.replace(/^([\da-f]{7})[\da-f]{6,}$/, '$1'), 16) : timeText(createdAt).slice(5, 16);

function Trend({ jobs }: { jobs: JobResult[] }) {
  const loads = groupBy(
    jobs.toReversed().flatMap(({ cells }) => cells),
    loadKey,
  );
  const [loadIndex, setLoadIndex] = useState(0);
  const [metricIndex, setMetricIndex] = useState<number>();
  const cells = loads[loadIndex];
  if (!cells) return <p class="notice">These jobs have no figures. Run one that measures something.</p>;
  // A rate fixes the throughput, so then the tail is what can move.
  const metric = METRICS[metricIndex ?? (cells[0].rate === null ? 0 : 3)] ?? 'tps';
  const unit = metric === 'tps' ? throughputUnit(cells[0]) : `${metric} latency, ms`;
  const targets = [...new Set(jobs.toReversed().flatMap((job) => job.targets))];
  const lines = groupBy(cells, ({ target }) => target).map(
    (own): PointLine => ({
      ...{ name: own[0].target, target: targets.indexOf(own[0].target), dash: 0 },
      spots: jobs.map((job, x) => {
        const cell = job.cells.find((some) => own.includes(some));
        const y = (metric === 'tps' ? cell?.tps : cell?.latencyMs[metric]) ?? null;
        const interval = cell && metric === 'tps' ? meanInterval(cell.trials.map(({ tps }) => tps)) : null;
        return { x, y, interval, title: () => `${own[0].target}, ${commitOf(job)}:  ${formatFigure(y)}` };
      }),
    }),
  );
  const rows = jobs.map((job, index) => {
    const before = jobs[index - 1];
    const codes = job.cells.flatMap((cell) =>
      cells.includes(cell) ? cell.warnings.map(({ code }) => code) : [],
    );
    return (
      <tr key={job.id}>
        <td class="keeps">
          <a href={jobLink(job.id)}>{timeText(job.createdAt)}</a>
        </td>
        <td>{job.labels.commit ? commitOf(job) : '-'}</td>
        {lines.map(({ name, spots }) => (
          <td key={name}>{formatFigure(spots[index]?.y)}</td>
        ))}
        <td>{[...new Set(codes)].join(', ')}</td>
        <td>{before && <a href={compareLink(job.id, before.id)}>With the one before</a>}</td>
      </tr>
    );
  });

  return (
    <>
      <div class="controls">
        <Choice
          label="Load"
          options={loads.map(([cell]) => loadName(cell))}
          chosen={loadIndex}
          onChoose={setLoadIndex}
        />
        <Choice
          label="Figure"
          options={[...METRICS]}
          chosen={METRICS.indexOf(metric)}
          onChoose={setMetricIndex}
        />
      </div>
      <figure>
        <figcaption>
          <b>{loadName(cells[0])}.</b> The last {plural(jobs.length, 'job')} that succeeded.
          {lines.some(({ spots }) => spots.some(({ interval }) => interval)) &&
            ' An upright line is the 95% interval within one job; jobs vary more than that.'}
        </figcaption>
        <Legend pens={lines} hasSymbols />
        <TrendChart lines={lines} names={jobs.map(commitOf)} unit={unit} />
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

async function jobsNamed(name: string): Promise<JobResult[]> {
  if (!name) return [];
  const items = await api().jobs.list({ name, status: 'succeeded', limit: MOST_JOBS });
  const jobs: JobResult[] = [];
  for (const { id } of items) {
    const job = allPrintable(await api().jobs.get(id));
    jobs.unshift({ ...job, cells: pointsOf(job) });
  }
  return jobs;
}

export function TrendPage({ name }: { name: string }) {
  useTitle(`Trend of ${printable(name)}`);
  const loaded = useLoad(name, () => jobsNamed(name));
  return (
    <>
      <h1>Trend of {printable(name)}</h1>
      <Loading what="jobs" loaded={loaded}>
        {(jobs) =>
          jobs.length ? (
            <Trend jobs={jobs} />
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
