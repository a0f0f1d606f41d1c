// The dashboard's addresses. Slack's messages link to `#/jobs/ID`.
import { queryText } from './api.ts';

export const jobLink = (id: string): string => `#/jobs/${encodeURIComponent(id)}`;
export const trendLink = (name: string): string => `#/trend${queryText({ name })}`;
export const compareLink = (job: string, baseline: string): string =>
  `#/compare${queryText({ job, baseline })}`;
