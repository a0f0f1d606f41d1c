import { useState } from 'preact/hooks';
import { groupBy } from '../../../shared/base/group-by.ts';
import type { Comparison } from '../../../shared/contract/findings.ts';
import type { JobComparison, JobResult } from '../../../shared/contract/result.ts';
import { cellName } from '../../../shared/planning/factors.ts';
import { headlinesOf, warningLines } from '../../../shared/reports/highlights.ts';
import { changeBars } from '../../../shared/reports/model/bars.ts';
import { changeText } from '../../../shared/reports/model/changes.ts';
import { forestOf } from '../../../shared/reports/model/forest.ts';
import { allPrintable, comparisonStatement, statements } from '../../../shared/reports/model/report-model.ts';
import { settingTable } from '../../../shared/reports/model/settings.ts';
import { tableOf } from '../../../shared/reports/model/table.ts';
import { Bars } from '../../charts/bar-chart.tsx';
import { ForestPlot } from '../../charts/forest-plot.tsx';
import { TextField } from '../../parts/controls.tsx';
import { DataTable } from '../../parts/data-table.tsx';
import { Loading, useLoad } from '../../parts/loading.tsx';
import { StatementList, Warnings } from '../../parts/statement-list.tsx';
import { timeText } from '../../parts/time-text.ts';
import { api } from '../api.ts';
import { BaselineJobs } from '../baseline-jobs.tsx';
import { labelsIn } from '../labels.ts';
import { compareLink, jobLink, queryText, useTitle } from '../navigation.ts';
import { OutcomeTag } from '../outcome-tag.tsx';

/** A baseline that is chosen by labels is no one job. */
type Sides = [JobResult, JobResult | null, JobComparison];

/** Each change stands beside the two figures that it was worked out from. */
function changeTable([job, , { comparisons }]: Sides) {
  const metricName = ({ metric, objective }: Comparison): string =>
    objective ? `highest rate with ${objective}` : metric === 'tps' ? metric : `${metric} ms`;
  const rows = job.cells.flatMap((cell) =>
    comparisons
      .filter((comparison) => comparison.cell === cell.id)
      .map((comparison) => ({ ...comparison, name: cellName(cell) })),
  );
  return tableOf<(typeof rows)[number]>(
    [
      { head: 'cell', isText: true, of: ({ name }) => name },
      { head: 'figure', isText: true, of: metricName },
      { head: 'baseline', of: ({ referenceFigure }) => referenceFigure },
      { head: 'job', of: ({ figure }) => figure },
      { head: 'change', isText: true, of: changeText },
    ],
    rows,
  );
}

function Side({ side, job }: { side: string; job: JobResult }) {
  const labels = Object.entries(job.labels).map((pair) => pair.join('='));
  return (
    <p>
      {side}: <a href={jobLink(job.id)}>{job.name}</a> <OutcomeTag job={job} />{' '}
      <span class="quiet">{[timeText(job.createdAt), ...labels].join(' · ')}</span>
    </p>
  );
}

function Differences({ sides }: { sides: Sides }) {
  const [job, baseline, comparison] = sides;
  const headlines = headlinesOf(comparison);
  const items = headlines.map((headline) =>
    comparisonStatement(headline, { ...comparison, cells: job.cells }),
  );
  const settings = settingTable(comparison.settingDifferences);
  const charts = groupBy(job.cells, ({ workload }) => workload).flatMap((cells) => {
    const own = headlines.filter(({ cell }) => cells.some(({ id }) => id === cell));
    return changeBars(cells, own, job.targets).map((chart) => ({ ...chart, title: cells[0].workload }));
  });
  const forest = forestOf(job.cells, headlines, { ...job, ...comparison });
  // A doubt about either side is a doubt about the comparison.
  const warnings = [
    ...comparison.warnings.map(({ message }) => message),
    ...warningLines({ ...job, warnings: [] }, 1).map((line) => `In the job: ${line}`),
    ...(baseline ? warningLines({ ...baseline, warnings: [] }, 1) : []).map(
      (line) => `In the baseline: ${line}`,
    ),
  ];
  return (
    <>
      <Side side="Job" job={job} />
      {baseline ? (
        <>
          <Side side="Baseline" job={baseline} />
          <a href={compareLink(baseline.id, job.id)}>Swap sides</a>
        </>
      ) : (
        <BaselineJobs ids={comparison.baselineJobs} job={job.id} />
      )}
      {items.length === 0 && (
        <p class="notice">
          Nothing in these jobs can be compared. <a href="#/jobs">Pick two</a> that ran the same workload with
          the same connections and pairing.
        </p>
      )}
      <StatementList title="Findings" statements={statements(items)} />

      {items.length > 0 && (
        <>
          <h2>
            Changes <small>between the geometric means of the trials, with 95% intervals</small>
          </h2>
          <DataTable label="Changes" table={changeTable(sides)} />
          <div class="pair">
            {charts.map((chart) => (
              <Bars key={chart.title + chart.unit} chart={chart} />
            ))}
          </div>
          {forest && <ForestPlot forest={forest} />}
        </>
      )}
      <Warnings warnings={warnings} />
      {settings && (
        <>
          <h2>Settings that differ</h2>
          <DataTable label="Settings that differ" table={settings} />
        </>
      )}
    </>
  );
}

type Choices = Record<'job' | 'baseline' | 'last', string>;

function BaselineForm(given: Choices) {
  const [{ baseline, last }, setDraft] = useState(given);
  const apply = (event: Event): void => {
    event.preventDefault();
    const labels = baseline.includes('=') ? labelsIn(baseline).join(',') : '';
    location.hash = `#/compare${queryText({ ...given, baseline: labels || baseline.trim(), last: labels && last.trim() })}`;
  };
  return (
    <form class="controls" onSubmit={apply}>
      <TextField
        label="Baseline: labels, or a job's id"
        placeholder="branch=main"
        value={baseline}
        onInput={(typed) => setDraft({ ...given, last, baseline: typed })}
      />
      {baseline.includes('=') && (
        <TextField
          label="How many earlier jobs"
          placeholder="10"
          value={last}
          onInput={(typed) => setDraft({ ...given, baseline, last: typed })}
        />
      )}
      <button type="submit">Compare</button>
    </form>
  );
}

export function ComparePage({ job, baseline, last }: Choices) {
  useTitle('Comparison');
  const key = JSON.stringify([job, baseline, last]);
  const loaded = useLoad(key, async (): Promise<Sides | null> => {
    if (!job || !baseline) return null;
    const comparison = await api().compare({ job, baseline, last: last || undefined });
    const sides = await Promise.all([
      api().jobs.get(job),
      baseline.includes('=') ? null : api().jobs.get(baseline),
    ]);
    return allPrintable([...sides, comparison]);
  });
  return (
    <>
      <h1>Comparison</h1>
      {job && <BaselineForm key={key} {...{ job, baseline, last }} />}
      <Loading what="both sides" loaded={loaded}>
        {(sides) => sides && <Differences sides={sides} />}
      </Loading>
      {job && !baseline && (
        <p>
          Give the labels of the earlier jobs to hold <a href={jobLink(job)}>this job</a> against.
        </p>
      )}
      {(loaded.error || !job || !baseline) && <a href="#/jobs">Pick two jobs from the list</a>}
    </>
  );
}
