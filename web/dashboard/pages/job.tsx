import { useMemo } from 'preact/hooks';
import type { ReportFormat } from '../../../api/client/index.ts';
import { isFinal } from '../../../shared/contract/job-status.ts';
import type { JobResult } from '../../../shared/contract/result.ts';
import { acceptanceLines } from '../../../shared/reports/highlights.ts';
import { reportModel } from '../../../shared/reports/model/report-model.ts';
import { Loading, Problem, useAction, useLoad } from '../../parts/loading.tsx';
import { Report } from '../../report/report.tsx';
import { api } from '../api.ts';
import { LivePanel, sourceFor } from '../live-panel.tsx';
import { trendLink, useTitle } from '../navigation.ts';

const DOWNLOADS = [
  { label: 'HTML', format: 'html', ending: '.html' },
  { label: 'Markdown', format: 'markdown', ending: '.md' },
  { label: 'CSV of cells', format: 'csv', ending: '.csv' },
  { label: 'CSV of trials', format: 'csv-trials', ending: '-trials.csv' },
  { label: 'JSON', format: 'json', ending: '.json' },
] as const;

function Downloads({ job }: { job: JobResult }) {
  // A plain link could not carry the key.
  const download = useAction(async (format: ReportFormat, ending: string) => {
    const file = new Blob([await api().jobs.report(job.id, format)], { type: 'application/octet-stream' });
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement('a'), { href, download: `dbswarm-${job.id}${ending}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return (
    <>
      <div class="controls">
        <p class="quiet">{download.isBusy ? 'Preparing…' : 'Download'}</p>
        {DOWNLOADS.map(({ label, format, ending }) => (
          <button key={format} type="button" onClick={() => download.run(format, ending)}>
            {label}
          </button>
        ))}
        <p>
          <a href={trendLink(job.name)}>Trend of this name</a>
        </p>
      </div>
      <Problem error={download.error} />
    </>
  );
}

function Acceptance({ job, reload }: { job: JobResult; reload(): void }) {
  const toggle = useAction(async () => {
    await (job.acceptedAt ? api().jobs.unaccept(job.id) : api().jobs.accept(job.id));
    reload();
  });
  if (acceptanceLines(job).length === 0) return null;
  return (
    <>
      <button type="button" onClick={toggle.run}>
        {job.acceptedAt ? 'Take back the acceptance' : 'Accept as the new baseline'}
      </button>
      <Problem error={toggle.error} />
    </>
  );
}

function JobReport({ job, reload }: { job: JobResult; reload(): void }) {
  const model = useMemo(() => reportModel(job), [job]);
  useTitle(`${model.name}: ${model.outcome}`);
  return (
    <Report model={model} source={sourceFor(job)}>
      {isFinal(job.status) ? <Downloads job={job} /> : <LivePanel job={job} onChange={reload} />}
      <Acceptance job={job} reload={reload} />
    </Report>
  );
}

export function JobPage({ id }: { id: string }) {
  const loaded = useLoad(
    id,
    () => api().jobs.get(id),
    ({ status }) => !isFinal(status),
  );
  return (
    <>
      <Loading what="the job" loaded={loaded}>
        {(job) => <JobReport job={job} reload={loaded.reload} />}
      </Loading>
      {loaded.error && !loaded.value && <a href="#/jobs">Look for it among the jobs</a>}
    </>
  );
}
