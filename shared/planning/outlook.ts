// What progress needs of a job's plan. It is worked out once a step, so that a poll plans nothing.

import { toMs } from '../base/input/quantities.ts';
import { excerpt } from '../base/text/format.ts';
import type { Progress } from '../contract/progress.ts';
import { cellName, differing, nameBy } from './factors.ts';
import { headingOf, type JobPlan } from './job-plan.ts';
import { atOnce, type PlannedTrial } from './trial-order.ts';
import { wallTimesOf } from './trial-timing.ts';

export interface Outlook {
  /** Of the trial that is next, or running. */
  sides: Progress['sides'];
  /** How long that trial takes, and those after it. */
  trialMs: number;
  laterMs: number;
  /** How many trials were done when this was worked out. */
  trialsDone: number;
}

export function outlookOf({ spec }: JobPlan, schedule: PlannedTrial[], trialsDone: number): Outlook {
  const [next = [], ...later] = atOnce(schedule.slice(trialsDone));
  const lengthOf = ([first]: PlannedTrial[]): number => {
    const times = first && wallTimesOf(spec, first.cell.pairing);
    return times ? times.warmupMs + times.durationMs : 0;
  };
  const headings = next.map(({ cell }) => headingOf(cell));
  const factors = differing(headings);
  const sides = headings.map((cell) => ({
    cell: cell.id,
    repeat: next[0]?.repeat ?? 0,
    target: cell.target,
    name: excerpt(nameBy(cell, factors, 'short') || cellName(cell), 200),
  }));
  const laterMs = later.reduce((sum, trials) => sum + toMs(spec.cooldown) + lengthOf(trials), 0);
  return { sides, trialMs: lengthOf(next), laterMs, trialsDone };
}
