import { useMemo } from 'preact/hooks';
import { newIdempotencyKey } from '../../api/client/request.ts';
import { printable } from '../../shared/base/text/format.ts';
import type { DryRun } from '../../shared/contract/dry-run.ts';
import type { Target } from '../../shared/contract/targets/target.ts';
import { planSentences } from '../../shared/reports/plan-sentences.ts';
import { Problem, useAction } from '../parts/loading.tsx';
import { api } from './api.ts';
import { jobLink } from './navigation.ts';

interface Props {
  text: string;
  plan: DryRun;
  targets: Target[];
  onStart: (() => void) | undefined;
}

/** The button exists only beside the plan of the very job that it starts. */
export function PlanPanel({ text, plan, targets, onStart }: Props) {
  // A second press after a lost reply must not start a second job.
  const idempotencyKey = useMemo(newIdempotencyKey, [text]);
  const start = useAction(async () => {
    const job = await api().jobs.submit(text, { idempotencyKey });
    onStart?.();
    location.hash = jobLink(job.id);
  }, 'The start was not confirmed.');
  const loaded = plan.spec.targets.map((name, index, all) => {
    const url = targets.find((target) => target.name === name)?.url;
    const role = index === 0 && all.length > 1 ? ', the reference' : '';
    return { topic: 'Target', text: `${name}${url ? ` at ${url}` : ''}${role}.` };
  });
  return (
    <>
      <ul>
        {[...loaded, ...planSentences(plan)].map(({ topic, text: sentence }) => (
          <li key={sentence}>
            <b>{topic}:</b> {printable(sentence)}
          </li>
        ))}
      </ul>
      <Problem error={start.error} />
      <button type="button" class="primary" onClick={start.run}>
        {start.isBusy ? 'Starting…' : 'Start job'}
      </button>
    </>
  );
}
