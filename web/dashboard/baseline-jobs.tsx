import { unique } from '../../shared/base/group-by.ts';
import { plural } from '../../shared/base/text/format.ts';
import { compareLink, jobLink } from './navigation.ts';

/** The stored jobs that `job` was held against, newest first. */
export function BaselineJobs({ ids, job }: { ids: string[]; job: string }) {
  const all = unique(ids).sort().reverse();
  if (all.length === 0) return null;
  return (
    <details open={all.length <= 3}>
      <summary>The baseline: {plural(all.length, 'job')}</summary>
      <ul>
        {all.map((id) => (
          <li key={id}>
            <a href={jobLink(id)}>{id}</a> · <a href={compareLink(job, id)}>compare with it alone</a>
          </li>
        ))}
      </ul>
    </details>
  );
}
