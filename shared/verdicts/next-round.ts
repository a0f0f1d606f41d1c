import { type JobPlan, type Probe, probeCell } from '../jobs/job-plan.ts';
import type { AddedTrial } from '../jobs/job-record.ts';
import { roundOrder } from '../jobs/trial-order.ts';
import type { Verdict } from '../results/check.ts';
import type { CellResult } from '../results/result.ts';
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
  const { hearings, searches } = standingOf(spec, cells, baseline);

  // All searches take a step each round, so that drift hits them alike.
  const probes = searches.flatMap(({ from, nextRate: rate }): Probe[] =>
    rate === null ? [] : [{ from: from.id, rate }],
  );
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
