// Work on a target outside any job.
import { DbswarmError, must, toFailure } from '../../shared/base/errors.ts';
import type { TargetCheck } from '../../shared/contract/targets/server-info.ts';
import type { AdminTask, AdminTaskReply } from '../../shared/store/messages.ts';
import type { Services } from '../../shared/store/store.ts';
import { type Access, accessTo } from './access.ts';
import { ledgerName } from './datasets/chunks.ts';
import { takeInventory } from './datasets/mark.ts';
import { boundLockWaits, dropOwn } from './datasets/stage.ts';
import { probe } from './protocols/http/http-socket.ts';
import { type Admin, withAdmin } from './protocols/mysql/admin.ts';
import type { Endpoint } from './protocols/mysql/connect.ts';
import { readLimits, readRights, readServerInfo } from './protocols/mysql/server-facts.ts';
import { targetError } from './protocols/network-errors.ts';
import { isUnknownDatabase } from './steps/inspect.ts';

/** An HTTP API call ends at 30 s. */
const TIMEOUT_MS = 22_000;
const UNKNOWN = {
  version: null,
  tls: null,
  roundTripMs: null,
  databaseExists: null,
  rights: null,
  limits: null,
};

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

async function checkAll(access: Access, signal: AbortSignal): Promise<TargetCheck> {
  if (access.protocol === 'http') {
    return {
      target: access.target.name,
      ...UNKNOWN,
      reachable: true,
      error: null,
      ...(await probe(access.target)),
    };
  }
  const [first, ...others] = access.shards;
  const found = await check(first, signal);
  for (const endpoint of [...others, ...access.replicas]) await check(endpoint, signal);
  return found;
}

async function clean(access: Access, only: string[] | undefined, signal: AbortSignal): Promise<string[]> {
  const dropped = new Set<string>();
  const wanted = only && [...only, ...only.map((name) => ledgerName({ name }))];
  for (const endpoint of access.protocol === 'mysql' ? access.shards : []) {
    await withAdmin(endpoint, signal, async (admin) => {
      await boundLockWaits(admin);
      const { tables } = await takeInventory(admin);
      const foreign = tables.find(({ name, mark }) => !mark && only?.includes(name));
      if (foreign) {
        const message = `Target ${admin.target.name} has a table ${foreign.name} that dbswarm did not create, so nothing was dropped. Drop it yourself if you mean to.`;
        throw new DbswarmError('failed', 'foreign_table', message);
      }
      for (const table of tables.filter(({ name, mark }) => mark && (wanted?.includes(name) ?? true))) {
        await dropOwn(admin, table);
        dropped.add(table.name);
      }
    }).catch((error) => {
      if (!isUnknownDatabase(error)) throw error;
    });
  }
  return [...dropped];
}

export async function runAdminTask(
  { adminTask, target: name, tables }: AdminTask,
  { store, secrets }: Services,
): Promise<AdminTaskReply> {
  const target = must(await store.targets.get(name), `target ${name}`);
  const timeUp = new AbortController();
  const silence = `did not answer within ${TIMEOUT_MS / 1000} s. Check the port, and any firewall or security group on the way.`;
  const timer = setTimeout(() => timeUp.abort(targetError(target, 'unreachable', silence)), TIMEOUT_MS);
  try {
    const access = await accessTo(secrets, target);
    if (adminTask === 'check') return { result: await checkAll(access, timeUp.signal) };
    return { result: { target: name, dropped: await clean(access, tables, timeUp.signal) } };
  } catch (error) {
    if (adminTask === 'clean') return { failure: toFailure(error) };
    return { result: { target: name, ...UNKNOWN, reachable: false, error: toFailure(error) } };
  } finally {
    clearTimeout(timer);
  }
}
