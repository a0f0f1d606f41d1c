// A setup's apply and revert. Each statement is noted before it begins, since it can outlive its worker.

import { failed, toFailure } from '../../../shared/base/errors.ts';
import { excerpt, listed } from '../../../shared/base/text/format.ts';
import type { SetupResult } from '../../../shared/contract/setups.ts';
import type { Setup } from '../../../shared/planning/setups.ts';
import type { Applied, Schema } from '../../../shared/store/way-back-store.ts';
import { type Change, saveWayBack } from './change.ts';
import { dropsOriginal, isDdl, mayChangeRows, schemaChanges } from './schema.ts';

type List = 'apply' | 'revert';

const schemaNow = ({ db }: Change, { apply, revert }: Pick<Setup, List>): Promise<Schema> =>
  db.schemaOf([...apply, ...revert]);

export const blankResult = (target: string, name: string): SetupResult => ({
  target,
  name,
  settings: [],
  apply: [],
  revert: [],
  addedBytes: null,
});

export const timesOf = (applied: Applied, list: List): SetupResult[List] =>
  applied[list].map((sql, index) => ({ sql, seconds: applied.seconds[list][index] ?? null }));

function noteEnd(applied: Applied, hasTakenEffect: boolean): void {
  if (!applied.running) return;
  const { list, index, sinceMs } = applied.running;
  if (hasTakenEffect) applied.seconds[list][index] = (Date.now() - sinceMs) / 1000;
  else if (list === 'apply') applied.begun = index;
  else applied.reverted = applied.reverted.filter((other) => other !== index);
  applied.running = undefined;
}

async function run(change: Change, applied: Applied, list: List, index: number): Promise<void> {
  const sql = applied[list][index] as string;
  applied.running = { list, index, schema: await schemaNow(change, applied), sinceMs: Date.now() };
  if (list === 'apply') applied.begun = index + 1;
  else applied.reverted.push(index);
  await saveWayBack(change);
  try {
    applied.running.sinceMs = Date.now();
    await change.db.runStatement(sql);
    noteEnd(applied, true);
  } catch (error) {
    // A server finishes the statement of a connection that is lost, unless it is killed.
    const isKilled = change.signal.aborted && !isDdl(sql);
    if (toFailure(error).code !== 'connection_lost' || isKilled) noteEnd(applied, false);
    throw error;
  } finally {
    await saveWayBack(change);
  }
}

/** With the lock in hand, a statement that was left running has ended. Gives it if it came to nothing. */
async function settle(change: Change, applied: Applied): Promise<string | undefined> {
  const { running } = applied;
  if (!running) return undefined;
  const sql = applied[running.list][running.index] as string;
  const hasTakenEffect =
    !isDdl(sql) || schemaChanges(running.schema, await schemaNow(change, applied)).length > 0;
  if (mayChangeRows(sql)) applied.unseen = sql;
  noteEnd(applied, hasTakenEffect);
  await saveWayBack(change);
  return hasTakenEffect ? undefined : sql;
}

/** The undoing of rows that were never changed would do harm, and so would going on without it. */
function refuseToGuess({ setup, apply, revert, begun, unseen }: Applied): void {
  const isPartial = begun < apply.length && apply.slice(0, begun).some(mayChangeRows);
  if (!revert.some(mayChangeRows) || !(isPartial || unseen)) return;
  const doubt = unseen
    ? `Nobody saw how "${excerpt(unseen, 200)}" ended`
    : `Only ${begun} of the ${apply.length} statements of its apply ran`;
  throw failed(
    'revert_failed',
    `Setup ${setup} changes rows. ${doubt}, so check which of its revert is due, and then use --forget.`,
  );
}

/** Gives what was applied, once the schema is as it was. */
export async function revert(change: Change): Promise<Applied | undefined> {
  const { applied } = change.wayBack;
  if (!applied) return undefined;
  await settle(change, applied);
  refuseToGuess(applied);
  const isWhole = applied.begun === applied.apply.length;
  const changesLeft = async (): Promise<string[]> =>
    schemaChanges(applied.schema, await schemaNow(change, applied));
  let failure: { sql: string; message: string } | undefined;
  for (const [index, sql] of applied.revert.entries()) {
    if (applied.reverted.includes(index)) continue;
    // After part of `apply`, only what there is a sign of is undone.
    const isOwed = isWhole || (!mayChangeRows(sql) && (await changesLeft()).length > 0);
    if (!isOwed || dropsOriginal(sql, applied.schema, await schemaNow(change, applied), isWhole)) {
      applied.reverted.push(index);
      await saveWayBack(change);
      continue;
    }
    try {
      await run(change, applied, 'revert', index);
    } catch (error) {
      if (toFailure(error).code === 'connection_lost') throw error;
      failure = { sql, message: toFailure(error).message };
      // A later statement may drop the only copy of what this one was to bring back.
      if (!isDdl(sql) || (isWhole && (await changesLeft()).length > 0)) break;
    }
  }
  const left = await changesLeft();
  if (left.length > 0 || (failure && !isDdl(failure.sql))) {
    const schema = left.length > 0 && `After the revert of setup ${applied.setup}, ${listed(left, 5)}.`;
    throw failed('revert_failed', [failure?.message, schema].filter(Boolean).join(' '));
  }
  change.wayBack.applied = undefined;
  await saveWayBack(change);
  return applied;
}

/** These shape what a statement builds, and changing them later does not. */
const builtWith = ({ set }: Setup): string =>
  JSON.stringify(
    Object.entries(set).filter(([name]) =>
      /^innodb_(fill_factor|default_row_format|compression_\w+|file_per_table)$/.test(name),
    ),
  );

/** Whether these statements are in force, or on their way there in this very task. */
export function isApplied({ wayBack: { applied } }: Change, setup: Setup, isResumed: boolean): boolean {
  const { apply } = setup;
  if (
    !applied ||
    applied.reverted.length > 0 ||
    applied.builtWith !== builtWith(setup) ||
    JSON.stringify(applied.apply) !== JSON.stringify(apply)
  )
    return false;
  return isResumed || (applied.begun === apply.length && !applied.running);
}

/** Goes on from where an earlier invocation ran out of time. */
export async function apply(
  change: Change,
  setup: Setup,
): Promise<Pick<SetupResult, 'apply' | 'addedBytes'>> {
  const { db, wayBack } = change;
  wayBack.applied ??= {
    ...{ setup: setup.name, apply: setup.apply, revert: setup.revert, begun: 0, reverted: [] },
    builtWith: builtWith(setup),
    schema: await schemaNow(change, setup),
    bytes: await db.bytesOf(setup.apply),
    seconds: { apply: [], revert: [] },
  };
  const { applied } = wayBack;
  const lost = await settle(change, applied);
  if (lost)
    throw failed(
      'sql_error',
      `Target ${db.target.name} ended "${excerpt(lost, 200)}" without a change to the schema, while no worker was listening. Its error log may say why.`,
    );
  while (applied.begun < applied.apply.length) await run(change, applied, 'apply', applied.begun);
  if (applied.addedBytes === undefined) {
    const bytes = await db.bytesOf(setup.apply);
    applied.addedBytes = bytes === null || applied.bytes === null ? null : bytes - applied.bytes;
    await saveWayBack(change);
  }
  return { apply: timesOf(applied, 'apply'), addedBytes: applied.addedBytes };
}
