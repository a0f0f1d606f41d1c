// Holds two sides' statements against each other, before any trial has changed their data.

import { must } from '../../../shared/base/errors.ts';
import type { JobSpec } from '../../../shared/contract/job.ts';
import { diffPairs } from '../../../shared/planning/diff-pairs.ts';
import type { Cell } from '../../../shared/planning/job-plan.ts';
import type { TaskOutcome } from '../../../shared/store/messages.ts';
import { sqlServersOf } from '../access.ts';
import { askBoth, type Both, mapBoth } from '../diff/examiner.ts';
import { type Diffing, Findings } from '../diff/findings.ts';
import { comparePlans } from '../diff/plans.ts';
import { findRefusals } from '../diff/refusals.ts';
import { compareResults } from '../diff/results.ts';
import { type Sampled, sampler } from '../diff/sampler.ts';
import type { TaskContext } from './task-context.ts';

/** For the slowest read, with all that confirms it. */
const LAST_READ_MS = 60_000;

async function compare(operations: Sampled[], { diff = [] }: JobSpec, diffing: Diffing): Promise<void> {
  const { findings, deadlineMs } = diffing;
  for (const operation of operations) await findRefusals(operation, diffing);
  const runnable = operations.filter(({ name }) => !findings.leftOut.has(name));
  for (const { name, isAlike } of runnable) if (!isAlike) findings.unchecked.add(name);
  const alike = runnable.filter(({ isAlike }) => isAlike);
  if (diff.includes('plans'))
    for (const operation of alike) {
      if (Date.now() < deadlineMs) await comparePlans(operation, diffing);
      else findings.unchecked.add(operation.name);
    }
  if (diff.includes('results')) await compareResults(alike, diffing);
}

export async function runDiff(context: TaskContext<'diff'>): Promise<TaskOutcome> {
  const { plan, step, task, signal, secrets, store } = context;
  const pair = must(diffPairs(plan)[step.pair], 'a pair to diff');
  const cells: Both<Cell> = [pair.cell, pair.reference];
  const [ours, theirs] = await askBoth(cells, async ({ target }) =>
    must((await sqlServersOf(secrets, target)).shards[0], 'a server'),
  );
  const { programs, operations } = sampler(
    mapBoth(cells, ({ variant }) => variant.plan),
    plan.spec.seed,
  );
  const findings = new Findings(pair);
  const deadlineMs = context.deadlineMs - Math.min(LAST_READ_MS, (context.deadlineMs - Date.now()) / 4);
  await ours.withConnection(signal, (cell) =>
    theirs.withConnection(signal, async (reference) => {
      const examiners = await askBoth([cell, reference], (db, side) => db.examiner(programs[side]));
      await compare(operations, plan.spec, { examiners, findings, deadlineMs });
    }),
  );
  await store.results.putDiff(task.jobId, step.pair, findings.toRecord());
  return { refused: [...findings.leftOut] };
}
