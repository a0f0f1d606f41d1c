import type { ComponentChildren } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { ApiError } from '../../api/client/api-error.ts';
import { pause } from '../../api/client/request.ts';
import { printable } from '../../shared/base/text/format.ts';
import type { Schedule } from '../../shared/contract/schedules.ts';
import type { Target } from '../../shared/contract/targets/target.ts';
import { Problem, useLoad } from '../parts/loading.tsx';
import { api } from './api.ts';
import { draftOf, keepDraft } from './drafts.ts';
import { Editor } from './editor/editor.tsx';
import { mistakeIn } from './editor/mistakes.ts';
import { jobSchema } from './editor/schemas.ts';
import { targetsIn, withTargets } from './job-text.ts';
import { PlanPanel } from './plan-panel.tsx';
import { Needs } from './role.tsx';
import { ScheduleForm } from './schedule-form.tsx';

const TYPING_PAUSE_MS = 400;

/** Undefined while the text cannot be parsed. */
function chosenIn(text: string): string[] | undefined {
  try {
    return targetsIn(text);
  } catch {
    return undefined;
  }
}

interface Props {
  /** What its draft is kept under. */
  name: string;
  /** What it holds until it is edited. */
  original: string;
  targets: Target[];
  /** The schedule whose job it is. */
  schedule?: Schedule | undefined;
  /** The job has been started, or its schedule saved. */
  onDone?(): void;
  /** Goes above the form. */
  heading?(chosen: string[]): ComponentChildren;
}

export function JobForm({ name, original, targets, schedule, onDone, heading }: Props) {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const text = typed[name] ?? draftOf(name) ?? original;
  const [trouble, setTrouble] = useState<Error>();
  const edit = (next: string): void => {
    setTyped({ ...typed, [name]: next });
    const isKept = keepDraft(name, next === original ? null : next);
    setTrouble(
      isKept ? undefined : new Error('The browser has no room for this draft. Copy it before you leave.'),
    );
  };
  const chosen = useMemo(() => chosenIn(text), [text]);
  const toggle = (target: string, before = chosen ?? []): void => {
    try {
      edit(
        withTargets(
          text,
          before.includes(target) ? before.filter((other) => other !== target) : [...before, target],
        ),
      );
    } catch (error) {
      setTrouble(new Error((error as Error).message));
    }
  };

  const schema = useLoad(
    'schema',
    () => jobSchema(targets),
    (value) => !value,
  );
  const isUntouched = text === original && chosen?.length === 0;
  const {
    value: plan,
    error,
    reload,
  } = useLoad(text, async (signal) => {
    if (isUntouched) return null;
    await pause(TYPING_PAUSE_MS, signal);
    return api().jobs.dryRun(text, { signal });
  });
  const isRefused = error instanceof ApiError && [400, 413].includes(error.status ?? 0);
  const lacksTargets = isUntouched || (isRefused && chosen?.length === 0 && error.path?.[0] === 'targets');
  // The last mistake stays while the text is being checked, so that the page does not jump at each key.
  const [mistake, setMistake] = useState<ReturnType<typeof mistakeIn>>();
  useEffect(() => {
    if (plan !== undefined || error)
      setMistake(isRefused && !lacksTargets ? mistakeIn(text, error) : undefined);
  }, [plan, error]);

  return (
    <div class="pair">
      <div>
        {heading?.(chosen ?? [])}
        <fieldset disabled={!chosen}>
          <legend>Targets. The first that you pick is the reference</legend>
          {targets.map(({ name: target, url }) => (
            <label key={target}>
              <input
                type="checkbox"
                checked={chosen?.includes(target) ?? false}
                onChange={() => toggle(target)}
              />{' '}
              {target}
              {chosen?.[0] === target && chosen.length > 1 && <b> (reference)</b>}{' '}
              <small>{printable(url)}</small>
            </label>
          ))}
        </fieldset>
        <Problem error={trouble} />
        <p>
          Job file <small>Ctrl+Space lists what can go at the cursor. Edits are kept in this browser.</small>
        </p>
        <Editor
          key={name}
          label="Job file"
          text={text}
          onInput={edit}
          schema={schema.value}
          mistake={mistake}
        />
        {text !== original && (
          <p>
            <button
              type="button"
              onClick={() => confirm('Discard your edits to this job file?') && edit(original)}
            >
              Discard edits
            </button>
          </p>
        )}
      </div>
      <div>
        <section class="panel" aria-label="Plan" aria-live="polite">
          <h2>Before you start</h2>
          {lacksTargets && <p class="quiet">Pick at least one target to see the time and the cost.</p>}
          {isRefused && !lacksTargets && <p class="quiet">Correct the job file to see its plan.</p>}
          {!isRefused && <Problem error={error} retry={reload} />}
          {plan === undefined && !error && !isUntouched && (
            <p class="quiet" aria-busy="true">
              Loading the plan…
            </p>
          )}
          {plan && <PlanPanel {...{ text, plan, targets }} onStart={schedule ? undefined : onDone} />}
        </section>
        <Needs a="admin">
          <ScheduleForm job={text} {...{ schedule, onDone }} />
        </Needs>
      </div>
    </div>
  );
}
