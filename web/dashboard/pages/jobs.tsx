import { useEffect, useState } from 'preact/hooks';
import { excerpt } from '../../../shared/base/text/format.ts';
import { isFinal, STATUSES, type Status } from '../../../shared/contract/job-status.ts';
import type { JobSummary } from '../../../shared/contract/result.ts';
import { allPrintable } from '../../../shared/reports/model/report-model.ts';
import { Choice, TextField } from '../../parts/controls.tsx';
import { Heads, Scroller } from '../../parts/data-table.tsx';
import { Loading, useLoad } from '../../parts/loading.tsx';
import { Tag } from '../../parts/statement-list.tsx';
import { timeText } from '../../parts/time-text.ts';
import { api } from '../api.ts';
import { compareLink, jobLink, queryText, trendLink, useTitle } from '../navigation.ts';

type Filters = Record<'name' | 'status' | 'label', string>;

const STATUS_CHOICES = ['', ...STATUSES];
const PAGE = 50;

function FilterForm(given: Filters) {
  const [draft, setDraft] = useState(given);
  useEffect(() => setDraft(given), [given.name, given.status, given.label]);
  const apply = (event: Event): void => {
    event.preventDefault();
    location.hash = `#/jobs${queryText({ ...draft, name: draft.name.trim() })}`;
  };
  return (
    <form class="controls" onSubmit={apply}>
      <TextField label="Exact name" value={draft.name} onInput={(name) => setDraft({ ...draft, name })} />
      <TextField
        label="Labels"
        placeholder="branch=main, os=linux"
        value={draft.label}
        onInput={(label) => setDraft({ ...draft, label })}
      />
      <Choice
        label="Status"
        options={STATUS_CHOICES.map((status) => status || 'any')}
        chosen={STATUS_CHOICES.indexOf(draft.status)}
        onChoose={(index) => setDraft({ ...draft, status: STATUS_CHOICES[index] ?? '' })}
      />
      <button type="submit">Filter</button>
    </form>
  );
}

function JobRow({ job, isPicked, onPick }: { job: JobSummary; isPicked: boolean; onPick(): void }) {
  const { id, name, status, verdict, targets, labels, createdAt } = allPrintable(job);
  return (
    <tr>
      <td>
        <input type="checkbox" aria-label={`Pick ${name}, job ${id}`} checked={isPicked} onChange={onPick} />
      </td>
      <td class="wraps">
        <a href={jobLink(id)}>{name}</a>
      </td>
      <td>
        <Tag tone={status} />
      </td>
      <td>{verdict && <Tag tone={verdict} />}</td>
      <td class="wraps">{excerpt(targets.join(', '))}</td>
      <td class="wraps quiet">
        {Object.entries(labels)
          .map(([key, value]) => `${key}=${excerpt(value, 24)}`)
          .join(', ')}
      </td>
      <td class="keeps">{timeText(createdAt)}</td>
      <td>
        <a href={trendLink(job.name)} aria-label={`Trend of ${name}`}>
          Trend
        </a>
      </td>
    </tr>
  );
}

function Nothing({ isFiltered }: { isFiltered: boolean }) {
  return isFiltered ? (
    <p class="notice">
      No job matches. Loosen the filters, or <a href="#/jobs">show all jobs</a>.
    </p>
  ) : (
    <p class="notice">
      No jobs yet. <a href="#/new">Start a study</a>, or run <code>dbswarm run</code> or{' '}
      <code>dbswarm import</code>.
    </p>
  );
}

export function JobsPage({ name, status, label }: Filters) {
  useTitle('Jobs');
  const [most, setMost] = useState(PAGE);
  const [picked, setPicked] = useState<string[]>([]);
  // A comma splits only where another key follows, since a value may hold one.
  const labels = label.trim().split(/\s*,\s*(?=[\w./-]+=)/);
  const query = {
    name: name || undefined,
    status: (status as Status) || undefined,
    label: labels.filter(Boolean),
  };
  const loaded = useLoad(
    JSON.stringify([query, most]),
    async () => {
      const jobs = await api().jobs.list({ ...query, limit: most + 1 });
      return { items: jobs.slice(0, most), hasMore: jobs.length > most };
    },
    ({ items }) => items.some((job) => !isFinal(job.status)),
  );
  const pick = (id: string): void =>
    setPicked(picked.includes(id) ? picked.filter((other) => other !== id) : [...picked.slice(-1), id]);
  // Ids sort by time.
  const [older = '', newer] = picked.toSorted();

  return (
    <>
      <h1>Jobs</h1>
      <FilterForm {...{ name, status, label }} />
      <Loading what="jobs" loaded={loaded}>
        {({ items, hasMore }) =>
          items.length === 0 ? (
            <Nothing isFiltered={Boolean(name || status || label)} />
          ) : (
            <>
              <p class="quiet" role="status">
                {newer ? (
                  <a href={compareLink(newer, older)}>Compare the two picked jobs</a>
                ) : (
                  `Pick ${older ? 'one more job' : 'two jobs'} to compare.`
                )}
              </p>
              <Scroller label="Jobs">
                <table>
                  <Heads
                    names={['pick', 'name', 'status', 'verdict', 'targets', 'labels', 'created', 'history']}
                  />
                  <tbody>
                    {items.map((job) => (
                      <JobRow
                        key={job.id}
                        job={job}
                        isPicked={picked.includes(job.id)}
                        onPick={() => pick(job.id)}
                      />
                    ))}
                  </tbody>
                </table>
              </Scroller>
              {hasMore && (
                <div class="controls">
                  <button type="button" onClick={() => setMost(most + PAGE)}>
                    Show older jobs
                  </button>
                </div>
              )}
            </>
          )
        }
      </Loading>
    </>
  );
}
