import * as z from 'zod';
import { closed, refuse } from '../base/input/fields.ts';
import { unwrap } from './targets/address.ts';

/** A registered Slack channel as it is stored and shown. Its webhook URL is in the secret store. */
export const channel = z.object({
  name: z.string(),
  host: z.string().describe('Of the webhook'),
  secretRef: z.string().describe('Where the secret store keeps its URL'),
});
export type Channel = z.output<typeof channel>;

export interface ChannelSecret {
  url: string;
}

/** Messages never repeat the URL, since whoever has it can post. */
const webhookUrl = z
  .string()
  .max(2000)
  .transform((pasted, context): string => {
    const text = unwrap(pasted);
    const url = /^https?:\/\/\S+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
    if (!url || url.username || url.password)
      return refuse(context, 'must be an incoming webhook, such as https://hooks.slack.com/services/...');
    if (url.protocol === 'http:' && url.hostname.endsWith('.slack.com'))
      return refuse(context, 'must start with https:// for Slack.');
    return url.href;
  });

export const channelInput = closed({ url: webhookUrl.describe('A Slack incoming webhook') });

export const notification = z.object({
  channel: z.string(),
  status: z.enum(['pending', 'sent', 'failed']),
  error: z.string().nullable(),
});
export type Notification = z.output<typeof notification>;
