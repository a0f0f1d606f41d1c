import { useState } from 'preact/hooks';
import type { Schedule } from '../../shared/contract/schedules.ts';
import { TextField } from '../parts/controls.tsx';
import { Problem, useAction } from '../parts/loading.tsx';
import { api } from './api.ts';

interface Props {
  job: string;
  /** Absent for a new one. */
  schedule?: Schedule | undefined;
  onDone?(): void;
}

export function ScheduleForm({ job, schedule, onDone }: Props) {
  const [name, setName] = useState(schedule?.name ?? '');
  const [cron, setCron] = useState(schedule?.cron ?? '0 2 * * *');
  const [timeZone, setTimeZone] = useState(
    schedule?.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
  );
  const save = useAction(async () => {
    const wanted = name.trim();
    if (!wanted) throw new Error('Give it a name, such as nightly.');
    const isTaken = !schedule && (await api().schedules.list()).some((other) => other.name === wanted);
    if (isTaken && !confirm(`Replace the schedule ${wanted}?`)) return;
    await api().schedules.add(wanted, { cron, timeZone, job, paused: schedule?.paused ?? false });
    onDone?.();
    location.hash = '#/schedules';
  }, 'The schedule was not saved.');
  return (
    <form class="panel" aria-label="Schedule" onSubmit={save.submit}>
      <h2>Run it on a schedule</h2>
      <div class="controls">
        {!schedule && <TextField label="Name of the schedule" value={name} onInput={setName} />}
        <TextField label="Cron: minute hour day month weekday" value={cron} onInput={setCron} />
        <TextField label="Time zone" value={timeZone} onInput={setTimeZone} />
      </div>
      <Problem error={save.error} />
      <button type="submit">{save.isBusy ? 'Saving…' : 'Save schedule'}</button>
    </form>
  );
}
