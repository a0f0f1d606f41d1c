// Work on a target outside any job.
import { DbswarmError, must, toFailure } from '../../shared/errors.ts';
import type { Errand, ErrandReply } from '../../shared/jobs/messages.ts';
import type { Services } from '../../shared/store/store.ts';
import type { TargetCheck, TargetClean } from '../../shared/targets/server-info.ts';
import { addressOf } from '../../shared/targets/target.ts';
import { takeInventory } from './data/mark.ts';
import { boundLockWaits, dropOwn } from './data/stage.ts';
import { type Admin, withAdmin } from './mysql/admin.ts';
import type { Endpoint } from './mysql/connect.ts';
import { readLimits, readRights, readServerInfo } from './mysql/server-facts.ts';
import { isUnknownDatabase } from './tasks/inspect.ts';
import { endpointOf } from './tasks/task-context.ts';

/** An HTTP API call ends at 30 s. */
const TIMEOUT_MS = 22_000;

async function check(endpoint: Endpoint, signal: AbortSignal): Promise<TargetCheck> {
  const look =
    (databaseExists: boolean) =>
    async (admin: Admin): Promise<TargetCheck> => ({
      target: endpoint.target.name,
      reachable: true,
      error: null,
      ...(await readServerInfo(admin)),
      databaseExists,
      rights: await readRights(admin),
      limits: await readLimits(admin),
    });
  return withAdmin(endpoint, signal, look(true)).catch((error) => {
    if (isUnknownDatabase(error)) return withAdmin(endpoint, signal, look(false), { withoutDatabase: true });
    throw error;
  });
}

async function clean(endpoint: Endpoint, signal: AbortSignal): Promise<TargetClean> {
  const dropped: string[] = [];
  await withAdmin(endpoint, signal, async (admin) => {
    await boundLockWaits(admin);
    for (const table of (await takeInventory(admin)).tables.filter(({ mark }) => mark)) {
      await dropOwn(admin, table);
      dropped.push(table.name);
    }
  }).catch((error) => {
    if (!isUnknownDatabase(error)) throw error;
  });
  return { target: endpoint.target.name, dropped };
}

export async function runErrand({ errand, target: name }: Errand, services: Services): Promise<ErrandReply> {
  const target = must(await services.store.targets.get(name), `target ${name}`);
  const timeUp = new AbortController();
  const silence = `Target ${name} (${addressOf(target)}) did not answer within ${TIMEOUT_MS / 1000} s. Check the port, and any firewall or security group on the way.`;
  const timer = setTimeout(
    () => timeUp.abort(new DbswarmError('failed', 'unreachable', silence)),
    TIMEOUT_MS,
  );
  try {
    const endpoint = await endpointOf(services, target);
    return { result: await (errand === 'check' ? check : clean)(endpoint, timeUp.signal) };
  } catch (error) {
    if (errand === 'clean') return { failure: toFailure(error) };
    const unknown = {
      version: null,
      tls: null,
      roundTripMs: null,
      databaseExists: null,
      rights: null,
      limits: null,
    };
    return { result: { target: name, reachable: false, error: toFailure(error), ...unknown } };
  } finally {
    clearTimeout(timer);
  }
}
