// Each rule names a reason to doubt a cell's figures, and what to do about it.

import { formatCount, formatFigure, formatPercent, plural } from '../text/format.ts';
import type { MeasuredCell, TrialRecord } from './cell-result.ts';
import { EVIDENCE_RULES } from './evidence-warnings.ts';
import type { Warning } from './result.ts';
import { WORKLOAD_RULES } from './workload-warnings.ts';

export type Rule = (cell: MeasuredCell, trials: TrialRecord[]) => string | undefined;

export function commonestError(byCode: Record<string, number>, trials: TrialRecord[]): string | undefined {
  const [code] = Object.entries(byCode).sort(([, a], [, b]) => b - a)[0] ?? [];
  if (code === undefined) return undefined;
  const message = trials.map((trial) => trial.messages[code]).find(Boolean);
  return message ? `${code} (${message.replace(/\.$/, '')})` : code;
}

const RULES: Record<string, Rule> = {
  errors: ({ errors, errorRate }, trials) => {
    if (!errorRate) return;
    return `${plural(errors.total, 'event')} failed (${formatPercent(errorRate)}), most often with ${commonestError(errors.byCode, trials)}. Throughput and latency count successes only.`;
  },

  stalled: ({ oldestUnfinishedMs, latencyMs, serviceMs, unfinished }) => {
    const usualMs = (serviceMs ?? latencyMs).p99 ?? 0;
    if (oldestUnfinishedMs === null || oldestUnfinishedMs < Math.max(500, 2 * usualMs)) return;
    return `${plural(unfinished, 'event')} had not ended when time ran out, the oldest after ${formatCount(oldestUnfinishedMs)} ms. Look for a held lock or a frozen server.`;
  },

  connection_lost: ({ reconnects }, trials) => {
    const longestMs = Math.max(...trials.map((trial) => trial.longestOutageMs));
    if (longestMs === 0) return;
    return `Connections were down for up to ${formatCount(Math.ceil(longestMs))} ms, with ${plural(reconnects, 'reconnect')}. The series shows the gap; the server's log may say why.`;
  },

  rate_not_met: ({ rate, events, errors, unsent, tps, connections }) => {
    if (rate === null || unsent <= Math.max(connections, 0.01 * (events + errors.total))) return;
    return `${formatFigure(rate)} events a second were offered and ${formatFigure(tps)} achieved; ${formatCount(unsent)} were never sent. Latency includes the queue. Lower the rate, or add connections.`;
  },

  generator_bound: ({ generator }) => {
    if (generator.busy === null || generator.busy < 0.9) return;
    return `A worker was busy ${formatPercent(generator.busy)} of the time, so the target may be faster than this. Add workers, on cores that the target does not use.`;
  },

  generator_late: ({ generator, latencyMs }) => {
    const lateMs = generator.latenessMs?.p99 ?? 0;
    if (lateMs < 1 || lateMs < 0.25 * (latencyMs.p99 ?? Infinity)) return;
    return `The generator sent 1% of events at least ${formatFigure(lateMs)} ms late, which is part of their latency. Use serviceMs, or give the workers idle cores.`;
  },

  start_skew: ({ generator }, trials) => {
    const skewMs = generator.startSkewMs ?? 0;
    if (skewMs < Math.max(50, 0.01 * Math.min(...trials.map((trial) => trial.measuredMs)))) return;
    return `Workers started up to ${formatCount(skewMs)} ms apart. Use a warm-up that is longer than that.`;
  },

  ...WORKLOAD_RULES,
  ...EVIDENCE_RULES,

  trial_rerun: (_, trials) => {
    const reason = trials.find((trial) => trial.rerunAfter)?.rerunAfter;
    return reason
      ? `A trial was voided and run again; its first attempt is not counted. ${reason}`
      : undefined;
  },
};

export function warningsFor(cell: MeasuredCell, trials: TrialRecord[]): Warning[] {
  return Object.entries(RULES).flatMap(([code, rule]) => {
    const message = rule(cell, trials);
    return message ? [{ code, message }] : [];
  });
}
