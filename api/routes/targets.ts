import { DbswarmError, failed, invalid } from '../../shared/base/errors.ts';
import { closed, commaListOf, NAME_PATTERN, shown, text } from '../../shared/base/input/fields.ts';
import { pageOf } from '../../shared/contract/result.ts';
import { locksOf, nameLockOf } from '../../shared/contract/targets/locks.ts';
import { isSameLoad, parseTarget } from '../../shared/contract/targets/parse-target.ts';
import { targetCheck, targetClean } from '../../shared/contract/targets/server-info.ts';
import { type Target, target as targetSchema } from '../../shared/contract/targets/target.ts';
import { targetInput } from '../../shared/contract/targets/target-input.ts';
import { holderOf } from '../../shared/service/close-job.ts';
import type { Host } from '../../shared/service/host.ts';
import type { AdminTask } from '../../shared/store/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { secretOf } from '../../shared/store/store.ts';
import { paging } from '../paging.ts';
import { type Route, route } from '../route.ts';

async function findTarget(store: Store, name: string): Promise<Target> {
  const target = NAME_PATTERN.test(name) ? await store.targets.get(name) : undefined;
  if (!target) throw new DbswarmError('not_found', 'unknown_target', `There is no target ${shown(name)}.`);
  return target;
}

async function refuseIfHeld(store: Store, target: Target, locks: string[]): Promise<void> {
  const jobId = await holderOf(store, locks);
  if (!jobId) return;
  throw new DbswarmError(
    'conflict',
    'target_in_use',
    `Job ${jobId} is using target ${target.name}. Wait for it, or cancel it.`,
  );
}

async function runAdminTask(host: Host, adminTask: AdminTask): Promise<object> {
  const reply = await host.runAdminTask(adminTask);
  if ('failure' in reply) throw failed(reply.failure.code, reply.failure.message);
  return reply.result;
}

export const targetRoutes: Route[] = [
  route({
    method: 'put',
    path: '/targets/:name',
    role: 'admin',
    summary: 'Register a target, or replace it',
    body: targetInput,
    replies: { 200: targetSchema, 201: targetSchema },
    async handle({ context, host: { store, secrets }, param, body }) {
      const { target, secret } = parseTarget(param('name'), await body());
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
      return context.json(target, before ? 200 : 201);
    },
  }),

  route({
    method: 'get',
    path: '/targets',
    role: 'read',
    summary: 'List targets',
    query: closed(paging),
    replies: { 200: pageOf(targetSchema) },
    handle: async ({ context, host, query }) =>
      context.json(await host.store.targets.page(query.limit, query.cursor)),
  }),

  route({
    method: 'get',
    path: '/targets/:name',
    role: 'read',
    summary: 'Get a target',
    replies: { 200: targetSchema },
    handle: async ({ context, host, param }) => context.json(await findTarget(host.store, param('name'))),
  }),

  route({
    method: 'delete',
    path: '/targets/:name',
    role: 'admin',
    summary: 'Forget a target and its password. Its data and its results stay',
    replies: { 204: null },
    async handle({ context, host: { store, secrets }, param }) {
      const target = await findTarget(store, param('name'));
      await refuseIfHeld(store, target, [nameLockOf(target)]);
      if (target.secretRef) await secrets.delete(target.secretRef);
      await store.targets.delete(target.name);
      return context.body(null, 204);
    },
  }),

  route({
    method: 'post',
    path: '/targets/:name/check',
    role: 'run',
    summary: 'Have a worker log in to a target and report on it',
    replies: { 200: targetCheck },
    async handle({ context, host, param }) {
      const target = await findTarget(host.store, param('name'));
      return context.json(await runAdminTask(host, { adminTask: 'check', target: target.name }));
    },
  }),

  route({
    method: 'post',
    path: '/targets/:name/clean',
    role: 'run',
    summary: 'Drop the tables that dbswarm created on a target, and no others',
    query: closed({ table: commaListOf(text(64), 1000).optional().describe('Only these') }),
    replies: { 200: targetClean },
    async handle({ context, host, param, query }) {
      const target = await findTarget(host.store, param('name'));
      if (!target.allowWrites) throw invalid(`Target ${target.name} allows no writes.`, 'target_forbids');
      await refuseIfHeld(host.store, target, locksOf([target]));
      return context.json(
        await runAdminTask(host, { adminTask: 'clean', target: target.name, tables: query.table }),
      );
    },
  }),
];
