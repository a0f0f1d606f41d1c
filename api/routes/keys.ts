import * as z from 'zod';
import { DbswarmError } from '../../shared/base/errors.ts';
import { closed, oneOf, shown, text } from '../../shared/base/input/fields.ts';
import { validate } from '../../shared/base/input/validate.ts';
import { type KeyInfo, keyInfo, ROLES } from '../../shared/contract/keys.ts';
import { pageOf } from '../../shared/contract/result.ts';
import { generateKey, hashKey, keyIdOf } from '../../shared/service/keys.ts';
import { paging } from '../paging.ts';
import { type Route, route } from '../route.ts';

const keyInput = closed({ name: text(100).default('unnamed').describe('Whose it is'), role: oneOf(ROLES) });

export const keyRoutes: Route[] = [
  route({
    method: 'post',
    path: '/keys',
    role: 'admin',
    summary: 'Make a key. Only this reply holds it',
    body: keyInput,
    replies: { 201: keyInfo.extend({ key: z.string() }) },
    async handle({ context, host, body }) {
      const input = validate(keyInput, await body(), 'The key');
      const key = generateKey();
      const hash = hashKey(key);
      const info: KeyInfo = { id: keyIdOf(hash), ...input, createdAt: new Date().toISOString() };
      await host.store.keys.put(info.id, { ...info, hash });
      return context.json({ ...info, key }, 201, { 'Cache-Control': 'no-store' });
    },
  }),

  route({
    method: 'get',
    path: '/keys',
    role: 'admin',
    summary: 'List keys',
    query: closed(paging),
    replies: { 200: pageOf(keyInfo) },
    async handle({ context, host, query }) {
      const page = await host.store.keys.page(query.limit, query.cursor);
      return context.json({ ...page, items: page.items.map((key) => keyInfo.parse(key)) });
    },
  }),

  route({
    method: 'delete',
    path: '/keys/:id',
    role: 'admin',
    summary: 'Revoke a key',
    replies: { 204: null },
    async handle({ context, host: { store }, param }) {
      const id = param('id');
      if (!/^\w{16}$/.test(id) || !(await store.keys.get(id))) {
        // A key given in place of its id is not repeated.
        const which = id.startsWith('dbs_') ? 'that id' : `the id ${shown(id)}`;
        throw new DbswarmError('not_found', 'unknown_key', `No key has ${which}. GET /keys lists the ids.`);
      }
      await store.keys.delete(id);
      return context.body(null, 204);
    },
  }),
];
