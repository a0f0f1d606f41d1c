import { notFound } from '../base/errors.ts';
import { NAME_PATTERN, name, shown, validate } from '../base/input/fields.ts';
import { type Channel, type ChannelSecret, channelInput } from '../contract/channels.ts';
import type { Host } from './host.ts';

export async function registerChannel(
  { store, secrets }: Host,
  given: string,
  body: unknown,
): Promise<{ channel: Channel; isNew: boolean }> {
  const chosen = validate(name, given, "A channel's name");
  const secret: ChannelSecret = validate(channelInput, body, 'The channel');
  const isNew = !(await store.channels.get(chosen));
  const secretRef = await secrets.put(`channels/${chosen}`, secret);
  const channel: Channel = { name: chosen, host: new URL(secret.url).host, secretRef };
  await store.channels.put(chosen, channel);
  return { channel, isNew };
}

export async function removeChannel({ store, secrets }: Host, chosen: string): Promise<undefined> {
  const found = NAME_PATTERN.test(chosen) ? await store.channels.get(chosen) : undefined;
  if (!found) {
    // A webhook given in place of a name is not repeated.
    const which = chosen.includes('/') ? 'of that name' : shown(chosen);
    throw notFound('unknown_channel', `There is no channel ${which}.`);
  }
  await secrets.delete(found.secretRef);
  await store.channels.delete(found.name);
}
