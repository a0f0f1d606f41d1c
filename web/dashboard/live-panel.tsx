import { toMs } from '../../shared/base/input/quantities.ts';
import { formatFigure, printable } from '../../shared/base/text/format.ts';
import { isImported } from '../../shared/contract/job-status.ts';
import type { JobResult } from '../../shared/contract/result.ts';
import { TimeCharts } from '../charts/time-charts.tsx';
import { Problem, useLoad } from '../parts/loading.tsx';
import { api } from './api.ts';
import { timelineOf } from './series.ts';
import { useAction } from './use-action.ts';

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
