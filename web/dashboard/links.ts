// The dashboard's addresses. Slack's messages link to `#/jobs/ID`.

export function queryText(query: Record<string, string>): string {
  const pairs = Object.entries(query).filter(([, value]) => value);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

export const jobLink = (id: string): string => `#/jobs/${encodeURIComponent(id)}`;
export const trendLink = (name: string): string => `#/trend${queryText({ name })}`;
export const compareLink = (job: string, baseline: string): string =>
  `#/compare${queryText({ job, baseline })}`;
