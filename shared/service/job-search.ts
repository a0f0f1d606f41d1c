import type { JobSummary } from '../contract/result.ts';

type Searched = Pick<JobSummary, 'id' | 'name' | 'labels' | 'targets'>;

function hasLabel({ labels }: Searched, key: string, wanted: string): boolean {
  return Object.entries(labels).some(([name, stored]) => {
    const value = stored.toLowerCase();
    // Pages shorten a commit. Of a value with spaces, the other words are searched for by themselves.
    const isMeant =
      key === 'commit' || !wanted ? value.startsWith(wanted) : `${value} `.startsWith(`${wanted} `);
    return name.toLowerCase() === key && isMeant;
  });
}

/** An id is random text, in which a short word would be found by chance. */
const SHORTEST_ID_PART = 6;

function hasWord(job: Searched, word: string): boolean {
  const [key = '', value] = word.split(/=(.*)/s);
  if (value !== undefined && hasLabel(job, key, value)) return true;
  const { commit = '', ...labels } = job.labels;
  const texts = [job.name, ...job.targets, ...Object.values(labels)];
  if (word.length >= SHORTEST_ID_PART) texts.push(job.id);
  return commit.toLowerCase().startsWith(word) || texts.some((text) => text.toLowerCase().includes(word));
}

/** Tells whether a job has every word of what was typed, or pasted from a page that cut it short. */
export function searchFor(typed: string): (job: Searched) => boolean {
  const words = typed
    .toLowerCase()
    .replace(/\s*=\s*/g, '=')
    .replace(/\.{3}|[…"“”]/g, '')
    .split(/[\s,]+/)
    .filter(Boolean);
  return (job) => words.every((word) => hasWord(job, word));
}
