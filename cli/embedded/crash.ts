import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/base/errors.ts';
import { log, stackOf } from '../../shared/base/log.ts';
import { EXIT } from '../exit-codes.ts';
import { fullDisk } from './home.ts';

/**
 * Ends the host's process on an error that nothing catches, once `tell` has passed on the cause. dynalite
 * throws a failed write in this way. Workers end with their host, and its lock lapses.
 */
export function exitOnCrash(home: string, tell: (cause: string) => Promise<unknown>): void {
  let hasCrashed = false;
  process.on('uncaughtException', async (error) => {
    if (hasCrashed) return;
    hasCrashed = true;
    log('error', 'host crashed', { stack: stackOf(error) });
    const cause = fullDisk(home, error) ?? `The cause: ${messageOf(error)}`;
    await Promise.race([tell(`The embedded host crashed. ${cause}`).catch(() => {}), sleep(1000)]);
    process.exit(EXIT.couldNotMeasure);
  });
}
