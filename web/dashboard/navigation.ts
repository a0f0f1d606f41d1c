// The dashboard's addresses. Slack's messages link to `#/jobs/ID`.

import { useEffect } from 'preact/hooks';

export function queryText(query: Record<string, string>): string {
  const pairs = Object.entries(query).filter(([, value]) => value);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

export const jobLink = (id: string): string => `#/jobs/${encodeURIComponent(id)}`;
export const trendLink = (name: string): string => `#/trend${queryText({ name })}`;
export const compareLink = (job: string, baseline: string): string =>
  `#/compare${queryText({ job, baseline })}`;

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · dbswarm`;
  }, [title]);
}
