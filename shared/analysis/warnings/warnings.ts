// Each rule names a reason to doubt a cell's figures, and what to do about it.

import { unique } from '../../base/group-by.ts';
import { formatCount, formatFigure, formatPercent, listed, plural } from '../../base/text/format.ts';
import type { TableChange } from '../../contract/result.ts';
import type { Warning } from '../../contract/warning.ts';
import type { MeasuredCell, Rule, TrialRecord } from '../cells/trial-record.ts';
import { NETWORK_SATURATED, SATURATED } from '../cells/trial-record.ts';
import { LONG_PAUSE_MS } from '../evidence/steadiness.ts';
import { DRILL_RULES } from './drill-warnings.ts';
import { EVIDENCE_RULES } from './evidence-warnings.ts';
import { PAIRING_RULES } from './pairing-warnings.ts';

/** Concurrent deletes cause a few misses in any run. */
const MISSES_WORTH_A_WARNING = 0.01;

export const tableChangeText = ({ table, change }: TableChange): string => `${table}: ${change}`;

export function commonestError(byCode: Record<string, number>, trials: TrialRecord[]): string | undefined {
  const [code] = Object.entries(byCode).sort(([, a], [, b]) => b - a)[0] ?? [];
  if (code === undefined) return undefined;
  const message = trials.map((trial) => trial.messages[code]).find(Boolean);
  return message ? `${code} (${message.replace(/\.$/, '')})` : code;
}

export const RULES: Record<string, Rule> = {
  ...DRILL_RULES,

  generator_paused: ({ generator: { longestPauseMs } }) => {
    if ((longestPauseMs ?? 0) < LONG_PAUSE_MS) return;
    return `The load generator stood still for ${formatCount(longestPauseMs ?? 0)} ms, so the figures are worse than the target is. Its machine was suspended or short of CPU or memory. Run the job again.`;
  },

  errors: ({ errors, errorRate }, trials) => {
    if (!errorRate) return;
    const counted =
      'timeout' in errors.byCode
        ? 'Throughput counts successes only, and latency also timeouts'
        : 'Throughput and latency count successes only';
    return `${plural(errors.total, 'event')} failed (${formatPercent(errorRate)}), most often with ${commonestError(errors.byCode, trials)}. ${counted}.`;
  },

  stalled: ({ oldestUnfinishedMs, latencyMs, serviceMs, unfinished, generator }) => {
    const usualMs = (serviceMs ?? latencyMs).p99 ?? 0;
    const pauseMs = generator.longestPauseMs ?? 0;
    if (oldestUnfinishedMs === null || oldestUnfinishedMs - pauseMs < Math.max(500, 2 * usualMs)) return;
    return `${plural(unfinished, 'event')} had not ended when time ran out, the oldest after ${formatCount(oldestUnfinishedMs)} ms. Look for a held lock or a frozen server. An eventTimeout replaces a connection that has gone silent.`;
  },

  connection_lost: ({ reconnects }, trials) => {
    const longestMs = Math.max(...trials.map((trial) => trial.longestOutageMs));
    if (longestMs === 0 || trials.some(({ drill }) => drill?.isExpected && drill.outages.length)) return;
    return `Connections were down for up to ${formatCount(Math.ceil(longestMs))} ms, with ${plural(reconnects, 'reconnect')}. The series shows the gap; the server's log may say why.`;
  },

  rate_not_met: ({ rate, events, errors, unsent, tps, connections }) => {
    if (rate === null || unsent <= Math.max(connections, 0.01 * (events + errors.total))) return;
    return `${formatFigure(rate)} events a second were offered and ${formatFigure(tps)} achieved; ${formatCount(unsent)} were never sent. Latency includes the queue. Lower the rate, or add connections.`;
  },

  generator_bound: ({ generator }, trials) => {
    const share = Math.max(...trials.map(({ networkShare = 0 }) => networkShare));
    if (share >= NETWORK_SATURATED)
      return `A worker used ${formatPercent(share)} of Lambda's bandwidth, so the target may be faster than this. Add workers.`;
    if (generator.busy === null || generator.busy < SATURATED) return;
    return `A worker was busy ${formatPercent(generator.busy)} of the time, so the target may be faster than this. Add workers, on cores that the target does not use.`;
  },

  generator_late: ({ generator, latencyMs }) => {
    const lateMs = generator.latenessMs?.p99 ?? 0;
    if (lateMs < 1 || lateMs < 0.25 * (latencyMs.p99 ?? Infinity)) return;
    return `The generator sent 1% of events at least ${formatFigure(lateMs)} ms late, which is part of their latency. Use serviceMs, or give the workers idle cores.`;
  },

  slow_path: ({ generator: { slowPaths } }) => {
    if (!slowPaths?.length) return;
    return `The generator could not take its fast path (${slowPaths.join('; ')}), so it used more CPU than usual. This version of Node or mysql2 may differ from those that dbswarm was tested with.`;
  },

  start_skew: ({ generator }, trials) => {
    const skewMs = generator.startSkewMs ?? 0;
    if (skewMs < Math.max(50, 0.01 * Math.min(...trials.map((trial) => trial.measuredMs)))) return;
    return `Workers started up to ${formatCount(skewMs)} ms apart. Use a warm-up that is longer than that.`;
  },

  empty_reads: ({ emptyReads, queries }, trials) => {
    if (!emptyReads || !queries || emptyReads < MISSES_WORTH_A_WARNING * queries.read) return;
    // That warning names the cause.
    if (trials.at(-1)?.siteWarnings?.some(({ code }) => code === 'unused_variable')) return;
    return `${formatCount(emptyReads)} reads (${formatPercent(emptyReads / queries.read)}) found no rows, which is faster than finding some. Check that the ranges that are drawn from match the data.`;
  },

  empty_writes: ({ emptyWrites, queries }) => {
    const share = emptyWrites && queries ? emptyWrites / (emptyWrites + queries.write) : 0;
    if (!emptyWrites || share < MISSES_WORTH_A_WARNING) return;
    return `${formatCount(emptyWrites)} writes (${formatPercent(share)}) changed no rows, which is faster than changing some. If the workload uses up its rows, load more or run for less time.`;
  },

  unequal_round_trips: ({ trials }) => {
    // A hop between zones adds about half a millisecond or more.
    const roundTripMs = trials
      .map(({ generator }) => generator.roundTripMs)
      .find((trips) => trips && trips.max - trips.min >= Math.max(0.4, trips.min / 2));
    if (!roundTripMs) return;
    return `Workers were ${formatFigure(roundTripMs.min)} to ${formatFigure(roundTripMs.max)} ms from the target, so latency depends on where each ran. Keep them in the target's zone, on machines that are not busy.`;
  },

  ...EVIDENCE_RULES,
  ...PAIRING_RULES,

  shared_machine: (_, trials) => {
    const jobs = unique(trials.flatMap(({ neighbours = [] }) => neighbours));
    if (jobs.length === 0) return;
    const count = trials.filter(({ neighbours }) => neighbours?.length).length;
    return `${jobs.length > 1 ? 'Jobs' : 'Job'} ${listed(jobs, 3)} ran on this machine during ${count} of ${plural(trials.length, 'trial')}, and shared its cores. Run one job at a time, or give their targets one group, so that they wait for each other.`;
  },

  table_altered: (_, trials) => {
    const changes = unique(trials.flatMap(({ tableChanges = [] }) => tableChanges.map(tableChangeText)));
    if (changes.length === 0) return;
    const count = trials.filter(({ tableChanges }) => tableChanges?.some(({ isUndone }) => !isUndone)).length;
    const effect =
      count === trials.length
        ? 'The job ran on that. To have the tables as the workload defines them, use dataset: fresh.'
        : `dbswarm then had to load the data again, which undid that, so ${count} of ${plural(trials.length, 'trial')} ran on it. To keep such a change, use dataset: existing.`;
    return `A table was altered after dbswarm loaded it (${changes.join('; ')}). ${effect}`;
  },

  trial_rerun: (_, trials) => {
    const reason = trials.find((trial) => trial.rerunAfter)?.rerunAfter;
    return reason
      ? `A trial was voided and run again; its first attempt is not counted. ${reason}`
      : undefined;
  },
};

export function warningsFor(cell: MeasuredCell, trials: TrialRecord[]): Warning[] {
  const earned = Object.entries(RULES).flatMap(([code, rule]) => {
    const message = rule(cell, trials);
    return message ? [{ code, message }] : [];
  });
  return [...earned, ...(trials.at(-1)?.siteWarnings ?? [])];
}
