import { useEffect, useMemo, useState } from 'preact/hooks';
import { newIdempotencyKey } from '../../../api/client/request.ts';
import { printable } from '../../../shared/base/text/format.ts';
import type { DryRun } from '../../../shared/contract/dry-run.ts';
import type { Target } from '../../../shared/contract/targets/target.ts';
import { planSentences } from '../../../shared/reports/plan-sentences.ts';
import { Choice } from '../../parts/controls.tsx';
import { Loading, Problem, useAction, useLoad } from '../../parts/loading.tsx';
import { api } from '../api.ts';
import { jobLink, useTitle } from '../navigation.ts';
import { STUDIES, withTargets } from '../studies.ts';
import { NoTargets } from './targets.tsx';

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

const TYPING_PAUSE_MS = 400;

function JobForm({ targets }: { targets: Target[] }) {
  const [study, setStudy] = useState(STUDIES[0]);
  const [text, setText] = useState(study.text);
  const [settledText, setSettledText] = useState(text);
  const [chosen, setChosen] = useState<string[]>([]);
  useEffect(() => {
    const timer = setTimeout(() => setSettledText(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const chooseStudy = (index: number): void => {
    const next = STUDIES[index] ?? study;
    setStudy(next);
    setText(next.text);
  };
  const toggle = (name: string): void =>
    setChosen(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);

  return (
    <div class="pair">
      <div>
        <div class="controls">
          <Choice
            label="Study"
            options={STUDIES.map(({ name }) => name)}
            chosen={STUDIES.indexOf(study)}
            onChoose={chooseStudy}
          />
        </div>
        <p>
          {study.about} {study.roles.length > 0 && `It was written for: ${study.roles.join(', ')}.`}
        </p>
        <fieldset>
          <legend>Targets. The first that you pick is the reference</legend>
          {targets.map(({ name, url }) => (
            <label key={name}>
              <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name)} /> {name}
              {chosen.length > 1 && chosen[0] === name && <b> (reference)</b>} <small>{printable(url)}</small>
            </label>
          ))}
        </fieldset>
        <label for="job-file">Job file. Edit it to change sizes, times or thresholds</label>
        <textarea
          id="job-file"
          rows={14}
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
      </div>
      <div>
        <section class="panel" aria-label="Plan" aria-live="polite">
          <h2>Before you start</h2>
          {chosen.length === 0 && <p class="quiet">Pick at least one target to see the time and the cost.</p>}
          {chosen.length > 0 &&
            (text === settledText ? (
              <PlanPanel text={text} targets={chosen} />
            ) : (
              <p class="quiet">Loading the plan…</p>
            ))}
        </section>
      </div>
    </div>
  );
}

export function NewJobPage() {
  useTitle('New job');
  const loaded = useLoad('targets', () => api().targets.list());
  return (
    <>
      <h1>New job</h1>
      <Loading what="targets" loaded={loaded}>
        {(items) => (items.length ? <JobForm targets={items} /> : <NoTargets />)}
      </Loading>
    </>
  );
}
