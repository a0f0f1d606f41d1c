// Puts a server back, whichever job changed it.

import pRetry from 'p-retry';
import { failed, must, toFailure } from '../../../shared/base/errors.ts';
import type { Target } from '../../../shared/contract/targets/target.ts';
import { statementsOf, unrestoredOf } from '../../../shared/service/unrestored.ts';
import type { Services } from '../../../shared/store/store.ts';
import type { WayBack } from '../../../shared/store/way-back-store.ts';
import { sqlServersOf } from '../access.ts';
import { OutOfTime, type TimeLimit } from '../datasets/tables.ts';
import type { Change } from './change.ts';
import { restoreGlobals } from './globals.ts';
import { CHANGE_LOCK } from './server-control.ts';
import { blankResult, revert, timesOf } from './statements.ts';

const AWAY = ['unreachable', 'connection_lost'];
/** For a server that is restarting. */
const PATIENCE_MS = 15_000;

/** Reverts, and notes how long that took in the job, if that is still there. */
export async function revertTimed(change: Change): Promise<void> {
  const {
    store,
    wayBack: { jobId, target },
  } = change;
  const applied = await revert(change);
  if (applied && (await store.jobs.get(jobId)))
    await store.results.updateSetup(jobId, blankResult(target.name, applied.setup), {
      revert: timesOf(applied, 'revert'),
    });
}

/** One part's failure must not keep the other from being put back. */
async function undo(change: Change): Promise<void> {
  const errors: unknown[] = [];
  for (const part of [restoreGlobals, revertTimed])
    await part(change).catch((error) => {
      if (error instanceof OutOfTime) throw error;
      errors.push(error);
    });
  if (errors.length) throw errors[0];
}

export async function restore(
  { jobId, target: before }: WayBack,
  context: Services & TimeLimit,
): Promise<void> {
  const { store, secrets, signal, deadlineMs } = context;
  const current = async (): Promise<WayBack | undefined> => {
    const wayBack = await store.waysBack.get(before.name);
    return wayBack?.jobId === jobId ? wayBack : undefined;
  };
  // It may have been registered again, with a login that has the rights.
  const target = (await store.targets.get(before.name)) ?? before;
  const attempt = async (): Promise<void> =>
    must((await sqlServersOf(secrets, target)).shards[0], 'a server').withConnection(signal, (db) =>
      db.withLock(CHANGE_LOCK, context, async () => {
        const wayBack = await current();
        if (wayBack) await undo({ ...context, db, wayBack });
      }),
    );
  try {
    const maxRetryTime = Math.max(Math.min(PATIENCE_MS, deadlineMs - Date.now()), 0);
    await pRetry(attempt, {
      retries: Infinity,
      factor: 1,
      maxRetryTime,
      signal,
      shouldRetry: ({ error }) => AWAY.includes(toFailure(error).code),
    });
  } catch (error) {
    if (error instanceof OutOfTime || signal.aborted) throw error;
    const wayBack = await current();
    if (!wayBack) return;
    wayBack.problem = toFailure(error).message;
    await store.waysBack.put(wayBack);
    throw failed('not_restored', unrestoredOf(wayBack).message);
  }
}

/** Gives the statements of the ways back that it took. */
export async function restoreServerOf(target: Target, context: Services & TimeLimit): Promise<string[]> {
  const waysBack = await context.store.waysBack.onServerOf(target);
  for (const wayBack of waysBack) await restore(wayBack, context);
  return waysBack.flatMap(statementsOf);
}
