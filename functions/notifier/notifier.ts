import { randomUUID } from 'node:crypto';
import { failed, messageOf } from '../../shared/base/errors.ts';
import { log } from '../../shared/base/log.ts';
import type { ChannelSecret, Notification } from '../../shared/contract/channels.ts';
import type { HistoryChange } from '../../shared/contract/history.ts';
import { isFinal } from '../../shared/contract/job-status.ts';
import { addToHistory } from '../../shared/service/history.ts';
import { viewOf } from '../../shared/service/job-view.ts';
import type { JobRecord } from '../../shared/store/job-record.ts';
import type { Services } from '../../shared/store/store.ts';
import { claimNews, type News, recentChanges } from './new-changes.ts';
import { slackMessage } from './slack-message.ts';
import { postToWebhook } from './webhook.ts';

export interface NotifyOptions {
  /** Where people reach the dashboard. Without it, the message has no link. */
  publicUrl?: string | undefined;
}

/**
 * Adds an ended job to its history, and tells its channels how it went. However often it is called, each channel hears once. A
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
  await addToHistory(store, jobId);
  const { notify: channels } = (await store.jobs.definition(jobId)).spec;
  if (channels.length === 0) return;
  const view = await viewOf(store, job);
  // The job's own outcome must get through, whatever becomes of its history.
  const news = await recentChanges(store, job).catch((error) => {
    log('warn', 'history not read', { jobId, cause: messageOf(error) });
    return [];
  });
  const messageWith = (changes: HistoryChange[]): object => slackMessage(view, publicUrl, changes);
  await Promise.all(channels.map((channel) => deliver(job, channel, news, messageWith, services)));
}

async function deliver(
  job: JobRecord,
  channel: string,
  news: News[],
  messageWith: (changes: HistoryChange[]) => object,
  { store, secrets }: Services,
): Promise<void> {
  const { id: jobId } = job;
  // Claimed first: a webhook cannot tell a repeat, so a crash must lose the message rather than double it.
  if (!(await store.deliveries.claim(jobId, channel, randomUUID()))) return;
  const claimed = await claimNews(store, job, channel, news);
  const message = messageWith(claimed.map(({ change }) => change));
  let outcome: Notification = { channel, status: 'sent', error: null };
  try {
    const registered = await store.channels.get(channel);
    if (!registered) throw failed('unknown_channel', 'The channel was removed while the job ran.');
    await postToWebhook(((await secrets.get(registered.secretRef)) as ChannelSecret).url, message);
  } catch (error) {
    outcome = { channel, status: 'failed', error: messageOf(error) };
    log('warn', 'delivery failed', { jobId, ...outcome });
    // The next job tells of them instead.
    for (const { telling } of claimed) await store.history.releaseTelling(telling);
  }
  await store.deliveries.record(jobId, outcome);
}
