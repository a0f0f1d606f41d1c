import { useMemo } from 'preact/hooks';
import type { DryRun } from '../../shared/contract/dry-run.ts';
import type { JobResult } from '../../shared/contract/result.ts';
import { planSentences } from '../../shared/reports/plan-sentences.ts';
import { Loading, Problem } from '../parts/loading.tsx';
import { useLoad } from '../parts/use-load.ts';
import { call } from './api.ts';
import { jobLink } from './links.ts';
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
