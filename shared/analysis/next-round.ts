import type { Verdict } from '../contract/findings.ts';
import type { CellResult } from '../contract/result.ts';
import { type JobPlan, type Probe, probeCell } from '../planning/job-plan.ts';
import type { AddedTrial } from '../planning/trial-order.ts';
import { roundOrder } from '../planning/trial-order.ts';
import { assess } from './assessment.ts';
import { verdictOf } from './checks/checks.ts';
import type { Baseline } from './comparisons/side.ts';

export interface Round {
  trials: AddedTrial[];
  probes: Probe[];
  /** Null while there are trials. */
  verdict: Verdict | null;
}

export function nextRound(plan: JobPlan, cells: CellResult[], baseline: Baseline | null): Round {
  const { spec } = plan;
  const { evaluated, searches } = assess(spec, cells, baseline);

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
    evaluated.map(({ check }) => check),
  );
  const repeat = 1 + Math.max(...cells.flatMap(({ trials }) => trials.map((trial) => trial.repeat)));
  const wanted = new Set(evaluated.flatMap(({ wants }) => wants));
  if (verdict !== 'inconclusive' || repeat >= spec.maxRepeats || wanted.size === 0)
    return { trials: [], probes, verdict };
  const order = roundOrder(
    plan.cells.filter(({ id }) => wanted.has(id)),
    repeat,
  );
  return { trials: order.map((cell) => ({ cell: cell.id, repeat })), probes, verdict: null };
}
