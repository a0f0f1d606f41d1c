// The setups of a large grid that more trials would be wasted on.

import { USUAL_TOLERANCE } from '../../contract/job.ts';
import type { CellResult } from '../../contract/result.ts';
import type { JobPlan } from '../../planning/job-plan.ts';
import { mean, reachOf, sum } from '../../stats/estimate.ts';
import { sideOf } from '../comparisons/side.ts';
import { type Contest, contestsOf, mayWin, scoreOf } from './contests.ts';

/** The chance of dropping the best, after each round. */
const ALPHA = 0.05;
/** One round shows nothing of the noise, so only a setup that is this many times worse goes then. */
const HOPELESS = 3;

/** How far apart two setups' means must be. The noise is what neither a setup nor a round explains, over all of them. */
function leastGap(scores: number[][]): number {
  const rounds = scores[0]?.length ?? 0;
  if (rounds < 2 || scores.length < 2) return Math.log(HOPELESS);
  const byRound = Array.from({ length: rounds }, (_, round) =>
    mean(scores.map((own) => own[round] as number)),
  );
  const squares = scores.flatMap((own) =>
    own.map((score, round) => (score - mean(own) - (byRound[round] as number) + mean(byRound)) ** 2),
  );
  const degrees = (scores.length - 1) * (rounds - 1);
  return reachOf(
    { standardError: Math.sqrt((2 * sum(squares)) / degrees / rounds), degrees },
    ALPHA / (scores.length - 1),
  );
}

function losersIn(contest: Contest, rounds: number, tolerance: number): string[] {
  const running = [contest.reference, ...contest.others]
    .map((side) => ({ side, scores: side.samples.map((sample) => scoreOf(sample, contest.metric)) }))
    .filter(
      ({ side, scores }) =>
        scores.length === rounds && scores.every(Number.isFinite) && mayWin(side, contest),
    );
  const best = Math.max(...running.map(({ scores }) => mean(scores)));
  const gap = Math.max(leastGap(running.map(({ scores }) => scores)), Math.log1p(tolerance));
  return running.flatMap(({ side, scores }) =>
    side !== contest.reference && best - mean(scores) > gap ? side.id : [],
  );
}

/** After this many rounds. Paired cells go only if all of them have lost. */
export function clearLosers({ spec, cells }: JobPlan, results: CellResult[], rounds: number): string[] {
  const losers = new Set(
    contestsOf(results.map(sideOf)).flatMap((contest) =>
      losersIn(contest, rounds, spec.tolerance ?? USUAL_TOLERANCE),
    ),
  );
  return cells.flatMap(({ id, pairing }) => (pairing.cells.every((side) => losers.has(side)) ? id : []));
}
