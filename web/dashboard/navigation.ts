// The dashboard's addresses. Slack's messages link to `#/jobs/ID`.

import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { JobSummary } from '../../shared/contract/result.ts';

export function queryText(query: Record<string, string>): string {
  const pairs = Object.entries(query).filter(([, value]) => value);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

/** Stands for the jobs that have no branch label. A branch's name cannot hold a space. */
export const NO_BRANCH = 'no branch';

export const jobLink = (id: string): string => `#/jobs/${encodeURIComponent(id)}`;
export const trendLink = ({ name, labels: { branch = NO_BRANCH } }: JobSummary, label = ''): string =>
  `#/trend${queryText({ name, branch, label })}`;
export const compareLink = (job: string, baseline: string): string =>
  `#/compare${queryText({ job, baseline })}`;

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · dbswarm`;
  }, [title]);
}

/** State that belongs to this entry of the browser's history, so that Back and a reload bring it back. */
export function useRemembered<Value>(name: string, first: Value): [Value, (value: Value) => void] {
  const [, redraw] = useState<object>();
  const remember = (value: Value): void => {
    history.replaceState({ ...history.state, [name]: value }, '');
    redraw({});
  };
  return [history.state?.[name] ?? first, remember];
}

const places = new Map<string, number>();

/** The browser would scroll back at once, before the page has loaded what makes it that long. */
export function useScrollPlace(hash: string, page: string): void {
  const [before] = useState({ page });
  useLayoutEffect(() => {
    history.scrollRestoration = 'manual';
    const entry: string = history.state?.entry ?? String(Math.random());
    history.replaceState({ ...history.state, entry }, '');
    const place = places.get(entry) ?? history.state.scrollY ?? (page === before.page ? scrollY : 0);
    before.page = page;
    const growth = new ResizeObserver(() => scrollTo(0, place));
    growth.observe(document.body);
    const left = new AbortController();
    const on = (event: string, listener: () => void) =>
      addEventListener(event, listener, { signal: left.signal });
    for (const event of ['wheel', 'pointerdown', 'keydown']) on(event, () => growth.disconnect());
    on('scroll', () => {
      if (Math.abs(scrollY - place) < 2) growth.disconnect();
      if (history.state?.entry === entry) places.set(entry, scrollY);
    });
    on('beforeunload', () => history.replaceState({ ...history.state, scrollY }, ''));
    if (place === 0) growth.disconnect();
    scrollTo(0, place);
    return () => {
      growth.disconnect();
      left.abort();
    };
  }, [hash]);
}
