// A log may not name its script, but its counts say how many queries an event had.

import type { Amounts } from './work.ts';

export interface EventCounts {
  events: number;
  /** With those that were retried or failed, which sent some of their queries too. */
  attempts: number;
  statements: number;
  reads: number;
}

export const eventCountsOf = ({
  events,
  retries,
  errors,
  statements,
  reads,
}: Amounts): EventCounts | undefined =>
  statements && reads !== null && events
    ? { events, attempts: events + (retries ?? 0) + (errors ?? 0), statements, reads }
    : undefined;

/** Under one query, and more than the events that a run's end cuts off can add. */
const LEAST_GAP = 0.4;
/** For a mix that is drawn at random. */
const USUAL_LEEWAY = 0.05;

/** Such as "1 query an event, against 20". Writes count with the others, as one that changes no row does. */
export function otherEventsOf(
  ours: EventCounts,
  theirs: EventCounts,
  leeway = USUAL_LEEWAY,
): string | undefined {
  const differs = (count: (side: EventCounts) => number): boolean => {
    const least = Math.max(...[ours, theirs].map((side) => count(side) / side.attempts));
    const most = Math.min(...[ours, theirs].map((side) => count(side) / side.events));
    return least - most > Math.max(LEAST_GAP, leeway * least);
  };
  if (!differs(({ reads }) => reads) && !differs(({ statements, reads }) => statements - reads))
    return undefined;
  const each = (name: 'statements' | 'reads') =>
    [ours, theirs].map((side) => Number((side[name] / side.events).toFixed(1))) as [number, number];
  const isTotalOther = Math.abs(each('statements')[0] - each('statements')[1]) > LEAST_GAP;
  const [our, their] = each(isTotalOther ? 'statements' : 'reads');
  const [one, many] = isTotalOther ? ['query', 'queries'] : ['read', 'reads'];
  return `${our} ${our === 1 ? one : many} an event, against ${their}`;
}
