import { randomUUID } from 'node:crypto';
import { failed, messageOf } from '../../shared/base/errors.ts';
import { log } from '../../shared/base/log.ts';
import type { ChannelSecret, Notification } from '../../shared/contract/channels.ts';
import { isFinal } from '../../shared/contract/job-status.ts';
import { viewOf } from '../../shared/service/job-view.ts';
import type { JobRecord } from '../../shared/store/job-record.ts';
import type { Services } from '../../shared/store/store.ts';
import { slackMessage } from './slack-message.ts';
import { postToWebhook } from './webhook.ts';

export interface NotifyOptions {
  /** Where people reach the dashboard. Without it, the message has no link. */
  publicUrl?: string | undefined;
}

/**
 * Tells an ended job's channels how it went. However often it is called, each channel hears once. A
 * delivery that fails is recorded, not thrown.
 */
export async function notify(
  { jobId }: { jobId: string },
  services: Services,
  { publicUrl }: NotifyOptions = {},
): Promise<void> {
  const { store } = services;
  const job = await store.jobs.get(jobId);
  if (!job || !isFinal(job.status)) return;
  const { notify: channels } = (await store.jobs.definition(jobId)).spec;
  if (channels.length === 0) return;
  const message = slackMessage(await viewOf(store, job), publicUrl);
  await Promise.all(channels.map((channel) => deliver(job, channel, message, services)));
}

async function deliver(
  { id: jobId }: JobRecord,
  channel: string,
  message: object,
  { store, secrets }: Services,
): Promise<void> {
  // Claimed first: a webhook cannot tell a repeat, so a crash must lose the message rather than double it.
  if (!(await store.deliveries.claim(jobId, channel, randomUUID()))) return;
  let outcome: Notification = { channel, status: 'sent', error: null };
  try {
    const registered = await store.channels.get(channel);
    if (!registered) throw failed('unknown_channel', 'The channel was removed while the job ran.');
    await postToWebhook(((await secrets.get(registered.secretRef)) as ChannelSecret).url, message);
  } catch (error) {
    outcome = { channel, status: 'failed', error: messageOf(error) };
    log('warn', 'delivery failed', { jobId, ...outcome });
  }
  await store.deliveries.record(jobId, outcome);
}
