import { useMemo } from 'preact/hooks';
import { newIdempotencyKey } from '../../api/client/request.ts';
import type { DryRun } from '../../shared/contract/dry-run.ts';
import { planSentences } from '../../shared/reports/plan-report.ts';
import { Loading, Problem, useLoad } from '../parts/loading.tsx';
import { api } from './api.ts';
import { jobLink } from './navigation.ts';
import { withTargets } from './studies.ts';
import { useAction } from './use-action.ts';

function Plan({ plan }: { plan: DryRun }) {
  return (
    <ul>
      {planSentences(plan).map(({ topic, text }) => (
        <li key={text}>
          <b>{topic}:</b> {text}
        </li>
      ))}
    </ul>
  );
}

/** The button exists only beside the plan of the very job that it starts. */
export function PlanPanel({ text, targets }: { text: string; targets: string[] }) {
  const key = JSON.stringify([text, targets]);
  const loaded = useLoad(key, async () => api().jobs.dryRun(withTargets(text, targets)));
  // A second press after a lost reply must not start a second job.
  const idempotencyKey = useMemo(newIdempotencyKey, [key]);
  const start = useAction(async () => {
    const job = await api().jobs.submit(withTargets(text, targets), { idempotencyKey });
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
