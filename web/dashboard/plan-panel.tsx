import { useMemo } from 'preact/hooks';
import type { DryRun } from '../../shared/jobs/dry-run.ts';
import type { JobResult } from '../../shared/results/result.ts';
import { formatCount, formatDuration, plural } from '../../shared/text/format.ts';
import { Loading, Problem } from '../parts/loading.tsx';
import { useLoad } from '../parts/use-load.ts';
import { call } from './api.ts';
import { jobLink } from './links.ts';
import { withTargets } from './studies.ts';
import { useAction } from './use-action.ts';

function Plan({ plan }: { plan: DryRun }) {
  const { spec, cells, trials, mostTrials, loads, estimatedSeconds, estimatedCostUsd: usd } = plan;
  const rows = loads.reduce((sum, load) => sum + (load.isReset ? 0 : load.rows), 0);
  const resets = loads.filter(({ isReset }) => isReset).length;
  return (
    <ul>
      <li>
        <b>Time:</b> about {formatDuration(estimatedSeconds * 1000)} for {plural(trials.length, 'trial')} of{' '}
        {plural(cells.length, 'cell')}, without loading or queueing.
        {mostTrials > trials.length &&
          ` It may add trials as it goes, up to ${formatCount(mostTrials)} in all, which would take longer and cost more.`}
      </li>
      <li>
        <b>Cost:</b> {usd ? `about $${usd.toFixed(usd < 1 ? 3 : 2)}` : 'nothing'} for the service. The
        targets’ own bills are not counted.
      </li>
      {rows > 0 && (
        <li>
          <b>Data:</b> loads {plural(rows, 'row')} in all
          {spec.dataset === 'reuse' && ', unless they are already there'}.
          {resets > 0 && ` Puts the data back ${plural(resets, 'time')}.`}
        </li>
      )}
    </ul>
  );
}

/** The button exists only beside the plan of the very job that it starts. */
export function PlanPanel({ text, targets }: { text: string; targets: string[] }) {
  const key = JSON.stringify([text, targets]);
  const submit = <Reply,>(options: object) =>
    call<Reply>('jobs', { method: 'POST', body: withTargets(text, targets), ...options });
  const loaded = useLoad(key, async () => submit<DryRun>({ query: { dryRun: 'true' } }));
  // A second press after a lost reply must not start a second job.
  const once = useMemo(() => crypto.getRandomValues(new Uint32Array(4)).join('-'), [key]);
  const start = useAction(async () => {
    const job = await submit<JobResult>({ headers: { 'Idempotency-Key': once } });
    location.hash = jobLink(job.id);
  });
  return (
    <Loading what="the plan" loaded={loaded}>
      {(plan) => (
        <>
          <Plan plan={plan} />
          <Problem error={start.error} />
          <button type="button" class="primary" onClick={start.run}>
            {start.isBusy ? 'Starting…' : 'Start job'}
          </button>
        </>
      )}
    </Loading>
  );
}
