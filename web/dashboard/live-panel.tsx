import { toMs } from '../../shared/base/input/quantities.ts';
import { formatFigure, printable } from '../../shared/base/text/format.ts';
import { isImported } from '../../shared/contract/job-status.ts';
import type { JobResult } from '../../shared/contract/result.ts';
import { timelinesOf } from '../../shared/reports/model/timeline.ts';
import { TimeCharts } from '../charts/time-charts.tsx';
import { Problem, useAction, useLoad } from '../parts/loading.tsx';
import type { TimelineSource } from '../report/over-time.tsx';
import { api } from './api.ts';

export async function timelineOf(jobId: string, cell: string, repeat: number) {
  return timelinesOf(await api().jobs.series(jobId, { cell, repeat }));
}

/** A page can have hundreds of trials in view. One request at a time leaves room for its other calls. */
let lastRead: Promise<unknown> = Promise.resolve();

export const sourceFor = ({ id, spec }: JobResult): TimelineSource => ({
  async load(trials) {
    const reads = trials.map(({ cell, repeat }) => {
      // Nothing is read for a page that has been left.
      const read = lastRead.then(() =>
        location.hash.toUpperCase().includes(id) ? timelineOf(id, cell, repeat) : [],
      );
      lastRead = read.catch(() => {});
      return read;
    });
    return (await Promise.all(reads)).flat();
  },
  whyMissing: isImported(spec)
    ? 'A log holds a series only if its run printed figures at intervals.'
    : 'The service holds no series for them.',
});

function LiveCharts({ job, cell }: { job: JobResult; cell: string }) {
  const repeat = job.cells.find(({ id }) => id === cell)?.trials.length ?? 0;
  const { value = [] } = useLoad(
    `${cell} ${repeat}`,
    () => timelineOf(job.id, cell, repeat),
    () => true,
  );
  if (value.length === 0 || isImported(job.spec)) return <p class="quiet">Waiting for the first interval…</p>;
  // Progress does not say which target a cell has, so the line takes no target's colour.
  const pen = { name: 'This trial', target: -1, dash: 0, cell, cpuScope: null };
  const seconds = job.spec.events ? 0 : toMs(job.spec.duration) / 1000;
  return <TimeCharts pens={[pen]} timelines={value} unit="events/s" seconds={seconds} />;
}

export function LivePanel({ job, onChange }: { job: JobResult; onChange(): void }) {
  const { phase, message, fraction, cell, tps, p95Ms } = job.progress;
  const cancel = useAction(async () => {
    if (!confirm('Cancel this job? Its finished trials are kept.')) return;
    await api().jobs.cancel(job.id);
    onChange();
  });
  return (
    <section class="panel live" aria-label="Progress">
      <p role="status">
        <b>{phase}</b> {printable(message)}
      </p>
      <progress value={fraction} aria-label={phase === 'loading' ? 'Rows loaded' : 'Trials done'} />
      <div class="controls">
        <button type="button" disabled={phase === 'cancelling'} onClick={cancel.run}>
          Cancel job
        </button>
        {tps !== null && (
          <p>
            Latest interval: {formatFigure(tps)} events/s, p95 {formatFigure(p95Ms)} ms
          </p>
        )}
      </div>
      <Problem error={cancel.error} />
      {phase === 'measuring' && cell && <LiveCharts job={job} cell={cell} />}
    </section>
  );
}
