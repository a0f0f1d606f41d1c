import type { JobResult } from '../../shared/results/result.ts';

export function slackMessage(job: JobResult, _publicUrl: string | undefined): object {
  const text = `${job.name}: ${job.verdict ?? job.status}`;
  return { text: text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;') };
}
