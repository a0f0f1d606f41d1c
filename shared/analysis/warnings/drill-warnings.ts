// Warnings about what happened during a trial, and about what was found after it.

import { GENERATOR_LIMITS } from '../../base/errors.ts';
import { unique } from '../../base/group-by.ts';
import { formatFigure, listed, plural } from '../../base/text/format.ts';
import type { Rule } from '../cells/trial-record.ts';
import { outcomeOf } from '../drills/actions.ts';

export const DRILL_RULES: Record<string, Rule> = {
  lost_writes: ({ ledger }) => {
    if (!ledger?.lost) return;
    return `The target acknowledged ${plural(ledger.lost, 'write')} that it no longer has. Asynchronous replication loses the latest commits in a failover, and relaxed flushing does in a crash.`;
  },

  ledger_unchecked: ({ ledger }) =>
    ledger?.problem
      ? `The ledger could not be checked, so lost writes are unknown. ${ledger.problem}`
      : undefined,

  action_incomplete: ({ actions = [] }) => {
    const odd = actions.filter(({ outcome }) => outcome !== 'succeeded');
    const [first] = odd;
    if (!first) return;
    const again =
      first.repeat > 0 && first.kind === 'sql'
        ? ' Every trial does it again, so it may need a "revert".'
        : '';
    return `${listed(unique(odd.map(outcomeOf)), 3)}, so the trial is not the drill that was asked for.${again}`;
  },

  not_reverted: ({ actions = [] }) => {
    const stuck = actions.find(({ isReverted }) => isReverted === false);
    return stuck && `Action ${stuck.name} was not reverted when its trial ended. ${stuck.message}`;
  },

  failover_unseen: ({ actions = [], outages = [] }) => {
    const unseen = actions.find(
      ({ kind, outcome, repeat, startMs }) =>
        kind === 'failover' &&
        outcome === 'succeeded' &&
        !outages.some((outage) => outage.repeat === repeat && outage.startMs + outage.durationMs > startMs),
    );
    return (
      unseen &&
      `RDS accepted failover ${unseen.name}, but no outage followed within the trial. Let the trial go on for some minutes after it.`
    );
  },

  backlog_dropped: ({ stages = [] }) => {
    const early = stages.slice(0, -1).find(({ unsent, unrecoveredMs }) => unsent && unrecoveredMs !== null);
    return (
      early &&
      `Arrivals of stage ${early.name} were still waiting when their worker ended, so its recovery is unknown. Lower its rate, or make the stages after it longer.`
    );
  },

  replica_stopped: (_, trials) => {
    const stopped = unique(trials.flatMap(({ drill }) => drill?.lag?.stopped ?? []));
    if (stopped.length === 0) return;
    return `${stopped.length > 1 ? 'Replicas' : 'Replica'} ${listed(stopped, 5)} had stopped applying the primary's changes, or could not be read, so reads there are stale. Look at its replication status and its error log.`;
  },

  generator_limit: (_, trials) => {
    const message = trials
      .flatMap(({ messages }) => GENERATOR_LIMITS.flatMap((code) => messages[code] ?? []))
      .at(0);
    return (
      message &&
      `The load generator reached a limit of its own, so these errors are not the target's. ${message}`
    );
  },

  metadata_lock_waits: ({ server, connections }) => {
    const waiting = server.status?.threadsWaitingForMetadataLocks ?? 0;
    if (waiting < Math.max(0.05 * connections, 0.1)) return;
    return `On average ${formatFigure(waiting)} threads waited for a metadata lock, as they do behind an ALTER that waits for an open transaction. Give the ALTER a short lock_wait_timeout (lock_timeout in PostgreSQL), and try it again until it gets through.`;
  },

  invariant_unchecked: ({ invariants = [] }) => {
    const unknown = invariants.filter(({ holds }) => holds === null);
    return (
      unknown[0] &&
      `${plural(unknown.length, 'invariant')} could not be checked, ${unknown[0].name} among them. ${unknown[0].message}`
    );
  },

  share_out_of_band: ({ shares = [] }) => {
    const odd = shares.filter(({ isWithin }) => !isWithin).map(({ name }) => name);
    if (odd.length === 0) return;
    return `The share of ${listed(odd, 5)} lies outside its band, so the trials did other work than the workload asks for. Look for an operation that often fails.`;
  },
};
