import { conflict, failed, invalid, notFound } from '../base/errors.ts';
import { NAME_PATTERN, shown } from '../base/input/fields.ts';
import type { TargetDigests } from '../contract/digests.ts';
import { locksOf, nameLockOf } from '../contract/targets/locks.ts';
import { isSameLoad, parseTarget } from '../contract/targets/parse-target.ts';
import { protocolOf } from '../contract/targets/protocols.ts';
import type { Target, TargetCheck, TargetClean } from '../contract/targets/target.ts';
import { zoneWarnings } from '../planning/zones.ts';
import type { AdminTask } from '../store/messages.ts';
import { type Store, secretOf } from '../store/store.ts';
import type { Host } from './host.ts';
import { holderOf } from './queue.ts';

export async function findTarget(store: Store, name: string): Promise<Target> {
  const target = NAME_PATTERN.test(name) ? await store.targets.get(name) : undefined;
  if (!target) throw notFound('unknown_target', `There is no target ${shown(name)}.`);
  return target;
}

async function refuseIfHeld(store: Store, target: Target, locks: string[]): Promise<void> {
  const jobId = await holderOf(store, locks);
  if (!jobId) return;
  throw conflict('target_in_use', `Job ${jobId} is using target ${target.name}. Wait for it, or cancel it.`);
}

async function runAdminTask<Result>(host: Host, adminTask: AdminTask): Promise<Result> {
  const reply = await host.runAdminTask(adminTask);
  if ('failure' in reply) throw failed(reply.failure.code, reply.failure.message);
  return reply.result as Result;
}

export async function registerTarget(
  { store, secrets }: Host,
  name: string,
  body: unknown,
): Promise<{ target: Target; isNew: boolean }> {
  const { target, secret } = parseTarget(name, body);
  const before = await store.targets.get(target.name);
  // A job keeps the address that it was submitted with, but reads the secret anew for each step.
  if (before) {
    const old = await secretOf(secrets, before).catch((error) => {
      // Registering again is how a lost secret is mended.
      if (['missing_secret', 'bad_secret'].includes(error.code)) return secret;
      throw error;
    });
    if (!isSameLoad({ target: before, secret: old }, { target, secret }))
      await refuseIfHeld(store, target, [nameLockOf(target)]);
  }
  target.secretRef = await secrets.put(`targets/${target.name}`, secret);
  await store.targets.put(target.name, target);
  return { target, isNew: !before };
}

export async function removeTarget({ store, secrets }: Host, name: string): Promise<undefined> {
  const target = await findTarget(store, name);
  await refuseIfHeld(store, target, [nameLockOf(target)]);
  if (target.secretRef) await secrets.delete(target.secretRef);
  await store.targets.delete(target.name);
}

export async function checkTarget(host: Host, name: string): Promise<TargetCheck> {
  const { name: target } = await findTarget(host.store, name);
  const [found, profile] = await Promise.all([
    runAdminTask<TargetCheck>(host, { adminTask: 'check', target }),
    host.profile(),
  ]);
  return { ...found, warnings: found.reachable ? zoneWarnings(profile, found.zone) : [] };
}

export async function cleanTarget(host: Host, name: string, tables?: string[]): Promise<TargetClean> {
  const target = await findTarget(host.store, name);
  if (!target.allowWrites) throw invalid(`Target ${target.name} allows no writes.`, 'target_forbids');
  await refuseIfHeld(host.store, target, locksOf([target]));
  return runAdminTask(host, { adminTask: 'clean', target: target.name, tables });
}

export async function readDigests(host: Host, name: string, seenWithin: number): Promise<TargetDigests> {
  const target = await findTarget(host.store, name);
  if (protocolOf(target).speaks !== 'sql')
    throw invalid(`Target ${target.name} is no database, so it has no digests.`, 'wrong_protocol');
  return runAdminTask(host, { adminTask: 'digests', target: target.name, seenWithin });
}
