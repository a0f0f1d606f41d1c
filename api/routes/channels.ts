import { DbswarmError } from '../../shared/base/errors.ts';
import { closed, NAME_PATTERN, name, shown } from '../../shared/base/input/fields.ts';
import { validate } from '../../shared/base/input/validate.ts';
import { type Channel, type ChannelSecret, channel, channelInput } from '../../shared/contract/channels.ts';
import { pageOf } from '../../shared/contract/result.ts';
import { paging } from '../paging.ts';
import { type Route, route } from '../route.ts';

export const channelRoutes: Route[] = [
  route({
    method: 'put',
    path: '/channels/:name',
    role: 'admin',
    summary: 'Register a Slack channel, or replace it',
    body: channelInput,
    replies: { 200: channel, 201: channel },
    async handle({ context, host: { store, secrets }, param, body }) {
      const chosen = validate(name, param('name'), "A channel's name");
      const secret: ChannelSecret = validate(channelInput, await body(), 'The channel');
      const before = await store.channels.get(chosen);
      const secretRef = await secrets.put(`channels/${chosen}`, secret);
      const stored: Channel = { name: chosen, host: new URL(secret.url).host, secretRef };
      await store.channels.put(chosen, stored);
      return context.json(stored, before ? 200 : 201);
    },
  }),

  route({
    method: 'get',
    path: '/channels',
    role: 'read',
    summary: 'List channels',
    query: closed(paging),
    replies: { 200: pageOf(channel) },
    handle: async ({ context, host, query }) =>
      context.json(await host.store.channels.page(query.limit, query.cursor)),
  }),

  route({
    method: 'delete',
    path: '/channels/:name',
    role: 'admin',
    summary: 'Forget a channel and its webhook',
    replies: { 204: null },
    async handle({ context, host: { store, secrets }, param }) {
      const chosen = param('name');
      const found = NAME_PATTERN.test(chosen) ? await store.channels.get(chosen) : undefined;
      if (!found) {
        // A webhook given in place of a name is not repeated.
        const which = chosen.includes('/') ? 'of that name' : shown(chosen);
        throw new DbswarmError('not_found', 'unknown_channel', `There is no channel ${which}.`);
      }
      await secrets.delete(found.secretRef);
      await store.channels.delete(found.name);
      return context.body(null, 204);
    },
  }),
];
