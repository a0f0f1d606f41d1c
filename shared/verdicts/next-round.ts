// What a job does when it has run all the trials that it had: more of them, or a verdict.
import { must } from '../errors.ts';
import { type JobPlan, type Probe, probeCell } from '../jobs/job-plan.ts';
import type { AddedTrial } from '../jobs/job-record.ts';
import { roundOrder } from '../jobs/trial-order.ts';
import type { Verdict } from '../results/check.ts';
import type { CellResult } from '../results/result.ts';
import { nextRate } from './capacity-search.ts';
import { verdictOf } from './checks.ts';
import type { Baseline } from './side.ts';
import { standingOf } from './standing.ts';

export interface Round {
  trials: AddedTrial[];
  probes: Probe[];
  /** Null while there are trials. */
  verdict: Verdict | null;
}

export function nextRound(plan: JobPlan, cells: CellResult[], baseline: Baseline | null): Round {
  const { spec } = plan;
  const { hearings, capacity } = standingOf(spec, cells, baseline);

  // All searches take a step each round, so that drift hits them alike.
  const probes = capacity.flatMap(({ from, steps }): Probe[] => {
    const start = must(
      cells.find(({ id }) => id === from),
      'the cell that a search starts from',
    );
    const rate = nextRate(start, steps, must(spec.capacity, 'an objective'));
    return rate === null ? [] : [{ from, rate }];
  });
  if (probes.length) {
    const repeats = Array.from({ length: spec.repeats }, (_, repeat) => repeat);
    const trials = repeats.flatMap((repeat) =>
      probes.map((probe) => ({ cell: probeCell(plan, probe).id, repeat })),
    );
    return { trials, probes, verdict: null };
  }

  const verdict = verdictOf(
    spec,
    hearings.map(({ check }) => check),
  );
  const repeat = 1 + Math.max(...cells.flatMap(({ trials }) => trials.map((trial) => trial.repeat)));
  const wanted = new Set(hearings.flatMap(({ wants }) => wants));
  if (verdict !== 'inconclusive' || repeat >= spec.maxRepeats || wanted.size === 0)
    return { trials: [], probes, verdict };
  const order = roundOrder(
    plan.cells.filter(({ id }) => wanted.has(id)),
    repeat,
  );
  return { trials: order.map((cell) => ({ cell: cell.id, repeat })), probes, verdict: null };
}
