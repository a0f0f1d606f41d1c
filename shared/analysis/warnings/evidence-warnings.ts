// Warnings that say what a cell's figures really measure, from its series and from the server's own counts.

import { formatCount, formatFigure, formatPercent, listed, plural } from '../../base/text/format.ts';
import { COMPARED_LATENCIES } from '../../contract/findings.ts';
import type { Warning } from '../../contract/warning.ts';
import { leastRoundTripMs } from '../cells/figures.ts';
import type { Rule } from '../cells/trial-record.ts';
import type { InnerPair } from '../comparisons/pairs.ts';
import { EVENTS_NEEDED } from '../comparisons/samples-needed.ts';
import { perEvent } from '../evidence/explain.ts';
import { LONG_OUTAGE_MS, LONG_PAUSE_MS, type Unsteadiness } from '../evidence/steadiness.ts';

/** Below this a round trip is the cost of a system call, and no placement would shorten it. */
const NETWORK_MS = 0.25;

const UNSTEADY_ADVICE: Record<Unsteadiness['kind'], string> = {
  standstill:
    "That is an outage or a stall: look in the server's log for a restart, a failover or a held lock.",
  warming: 'Read the series; a longer warm-up may settle it.',
  dip: "Look in the series and the server's counters for the cause, such as a checkpoint or a busy neighbour.",
  decline:
    'A longer run would show where it ends. Look for a growing table, or for burst credits that run out.',
};

export const EVIDENCE_RULES: Record<string, Rule> = {
  unsteady: (_, trials) => {
    const unsteady = trials.filter(
      ({ unsteadiness, drill }) =>
        unsteadiness && !drill?.stages.length && !(drill?.isExpected && drill.outages.length),
    );
    const worst = unsteady.find(({ unsteadyKind }) => unsteadyKind === 'standstill') ?? unsteady[0];
    if (!worst) return;
    const which = trials.length > 1 ? ` of trial ${worst.repeat + 1}` : '';
    const also =
      unsteady.length > 1 ? ` ${plural(unsteady.length - 1, 'other trial')} had a dip or a drift too.` : '';
    let advice = UNSTEADY_ADVICE[worst.unsteadyKind ?? 'dip'];
    if (worst.longestOutageMs >= LONG_OUTAGE_MS)
      advice = "Connections were down, so this is an outage: the server's log may say why.";
    if ((worst.longestPauseMs ?? 0) >= LONG_PAUSE_MS)
      advice = 'The load generator paused in that trial, which may be the whole cause.';
    return `Throughput${which} ${worst.unsteadiness}, which its mean hides.${also} ${advice}`;
  },

  few_samples: ({ events }) => {
    const short = COMPARED_LATENCIES.filter((name) => events < EVENTS_NEEDED[name]);
    if (events === 0 || short.length === 0) return;
    const needs = short.map((name) => `${name} needs about ${formatCount(EVENTS_NEEDED[name])}`).join(', ');
    return `There were only ${plural(events, 'event')}, and ${needs}. Run for longer, or add repeats.`;
  },

  round_trip_bound: (cell) => {
    const { queries, events, latencyMs, serviceMs } = cell;
    const tripMs = leastRoundTripMs(cell) ?? 0;
    const meanMs = (serviceMs ?? latencyMs).mean;
    if (!meanMs || !events || tripMs < NETWORK_MS) return;
    const trips = queries ? queries.total / events : 1;
    const share = Math.min((trips * tripMs) / meanMs, 1);
    if (share < 0.5) return;
    return `Round trips (${Number(trips.toPrecision(3))} an event, of ${formatFigure(tripMs)} ms) account for ${formatPercent(share)} of the mean latency of ${formatFigure(meanMs)} ms, so this measures the network more than the server. Move the workers closer, or add connections.`;
  },

  lock_bound: (cell) => {
    const { server, tps, latencyMs, serviceMs, connections } = cell;
    const meanMs = (serviceMs ?? latencyMs).mean;
    const waits = perEvent(cell, 'lockWaits');
    if (!meanMs || !tps || (waits !== null && waits < 0.001)) return;
    // MariaDB rounds each wait down to whole milliseconds, so short ones show only in how many threads wait.
    // PostgreSQL counts no waits at all.
    const waiting = server.status?.threadsWaitingForLocks ?? 0;
    const sampledMs = (waits ?? 1) >= 0.1 && waiting <= connections ? (1000 * waiting) / tps : 0;
    const share = Math.min(Math.max(perEvent(cell, 'lockWaitMs') ?? 0, sampledMs) / meanMs, 1);
    if (share < 0.4) return;
    return `Waits for row locks take about ${formatPercent(share)} of the latency, so connections queue for the same rows and a faster server would help little. Spread the writes over more rows, or use fewer connections.`;
  },

  server_changed: (_, trials) => {
    const seen = trials.flatMap(({ server: { version, settings } }) =>
      settings ? [{ version, ...settings }] : [],
    );
    const [first = {}, ...later] = seen as Record<string, string | null>[];
    const changed = Object.keys(first).filter((name) => later.some((other) => other[name] !== first[name]));
    if (changed.length === 0) return;
    return `The server's ${listed(changed, 10)} changed between trials, so they do not measure one thing. Run the job again.`;
  },
};

export function cacheWarning({ cell, reference }: InnerPair): Warning | undefined {
  const misses = [cell, reference].map((side) => perEvent(side, 'cacheMisses'));
  const isInnoDb = [cell, reference].every(
    ({ server, events }) => (server.status?.cacheRequests ?? 0) >= events / 2,
  );
  if (!isInnoDb || misses.some((share) => share === null || share >= 0.001)) return undefined;
  return {
    code: 'fits_in_cache',
    message: `The data fits in the cache here and on ${reference.target}, so reads did not touch their disks. To compare disks, load several times ${cell.server.settings?.shared_buffers ? "the server's memory" : 'innodb_buffer_pool_size'}, with uniform ids.`,
  };
}
