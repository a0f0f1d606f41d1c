// Statements that may take longer than a worker lives, such as building an index.
import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../../../shared/base/digest.ts';
import { type Admin, killAbandoned } from '../protocols/mysql/admin.ts';
import type { Endpoint } from '../protocols/mysql/connect.ts';

export interface TimeLimit {
  /** When this invocation must stop working. */
  deadlineMs: number;
  signal: AbortSignal;
}

/** The work goes on in the task's next invocation. */
export class OutOfTime extends Error {}

export const LONG_TIMEOUT_MS = 24 * 3_600_000;

/**
 * Runs `work` while holding a lock on the server. At the deadline the connection is dropped and the
 * statement is left running: the server finishes it, and only then frees the lock for the next worker.
 */
export async function runLongStatement(
  admin: Admin,
  endpoint: Endpoint,
  subject: string,
  timeLimit: TimeLimit,
  work: () => Promise<void>,
): Promise<void> {
  const lock = `'dbswarm-${digest([admin.target.database, subject], 32)}'`;
  for (;;) {
    // A proxy may have no locks. The work then simply runs.
    const [row] =
      (await admin.tryQuery(`SELECT GET_LOCK(${lock}, 0) AS got, IS_USED_LOCK(${lock}) AS holder`)) ?? [];
    if (!row || row.got === 1) break;
    if (Date.now() > timeLimit.deadlineMs) throw new OutOfTime();
    await sleep(250, undefined, { signal: timeLimit.signal }).catch(async (error) => {
      if (admin.identity && row.holder)
        await killAbandoned(endpoint, [{ ...admin.identity, id: Number(row.holder) }]);
      throw error;
    });
  }

  let isLeftRunning = false;
  const leave = (): void => {
    isLeftRunning = true;
    // With no identity, closing the connection does not end its statement.
    admin.identity = undefined;
    admin.link.socket.destroy();
  };
  const timer = setTimeout(
    leave,
    Math.min(Math.max(timeLimit.deadlineMs - Date.now(), 1000), 2 * LONG_TIMEOUT_MS),
  );
  try {
    await work();
    await admin.tryQuery(`DO RELEASE_LOCK(${lock})`);
  } catch (error) {
    throw isLeftRunning ? new OutOfTime() : error;
  } finally {
    clearTimeout(timer);
  }
}
