// The small, changing part of a stored job. The coordinator decides from this and the plan alone.

import type { ActionRecord } from '../analysis/drills/actions.ts';
import type { Failure } from '../base/errors.ts';
import type { Verdict } from '../contract/findings.ts';
import type { Status } from '../contract/job-status.ts';
import type { TableChange } from '../contract/result.ts';
import type { ServerInfo } from '../contract/targets/target.ts';
import type { LeftOut } from '../planning/diff-pairs.ts';
import type { Usage } from '../planning/fleet.ts';
import type { Probe } from '../planning/job-plan.ts';
import type { Outlook } from '../planning/outlook.ts';
import type { PairingFacts } from '../planning/pairing-rules.ts';
import type { SetupsInForce } from '../planning/server-changes.ts';
import type { AddedTrial } from '../planning/trial-order.ts';
import type { WallTimes } from '../planning/trial-timing.ts';
import type { TableKeys } from '../workloads/custom/fresh-keys.ts';

export type DataPhase = 'stage' | 'load' | 'finish';

/** The cells that a trial loads at once, and how long that takes. */
export interface PairedTrial extends WallTimes {
  cells: string[];
}

/** One fan-out of workers. */
export type Work =
  | { kind: 'inspect'; tasks: number }
  | { kind: DataPhase; tasks: number; cell: string }
  /** `pair` is its place among the job's pairs to diff. */
  | { kind: 'diff'; tasks: number; cell: string; pair: number; isRecording?: boolean }
  /** Puts the cell's server into the state of these setups. With none, it reverts a setup's statements. */
  | { kind: 'change'; tasks: number; cell: string; setups: string[] }
  /** A task for each target. */
  | { kind: 'restore'; tasks: number }
  /** Task 0 leads, and the others are the slices: one a worker, in each set of workers. */
  | { kind: 'trial'; tasks: number; cell: string; repeat: number; paired?: PairedTrial };

/** `about` names its cell or target for people. */
export type Step = Work & { number: number; about: string };

export const cellsOfTrial = ({ cell, paired }: Work & { kind: 'trial' }): string[] => paired?.cells ?? [cell];

/** What `stage` found still to do. */
export interface LoadOrder {
  tables: number;
  chunks: number;
  rowsTotal: number;
  rowsLoaded: number;
}

export interface RunState {
  stepsTaken: number;
  /** Handed to workers, and not yet aggregated. */
  step: Step | null;
  /** By target. Null until they are inspected. */
  servers: Record<string, ServerInfo> | null;
  /** How dbswarm's tables were found altered. Loading a table again undoes that. */
  tableChanges?: (TableChange & { target: string; isUndone: boolean })[];
  /** Keys of the datasets that are whole. */
  ready: string[];
  loading: (LoadOrder & { next: 'load' | 'finish' }) | null;
  /** Of the tables that a workload with freshKeys inserts into, over all targets. */
  tableKeys?: TableKeys[];
  diffsDone?: number;
  /** The operations that look like reads, and call a routine that may write. */
  hiddenWrites?: LeftOut;
  leftOut?: LeftOut;
  /** The cells whose answers are stored, for a diff between setups that cannot be in force at once. */
  recorded?: string[];
  inForce?: SetupsInForce;
  /** The targets on which a setup may have changed the loaded data. It is loaded again once that is reverted. */
  rewritten?: string[];
  /** The tries to put the servers back that are left. Set from the first setup or SQL action on. */
  restoresLeft?: number;
  /** By cell, the first round that it sits out, as a clear loser. */
  dropped?: Record<string, number>;
  trialsDone: number;
  outlook?: Outlook;
  /** Trials beyond the plan: for an undecided threshold or a capacity search, or in place of discarded ones. */
  added: AddedTrial[];
  probes: Probe[];
  pairingFacts?: PairingFacts;
  /** Where sequences go on from, on tables that are not put back between trials. */
  sequenceFrom: number;
  usage: Usage;
  /** Set from when a step is voided until one of its kind succeeds. Its data may be reset in between. */
  voidedBy: (Failure & Pick<Work, 'kind'>) | null;
  notBeforeMs: number;
  /** The actions that had begun in a trial that then did not finish. */
  cutActions?: ActionRecord[];
  /** A cell in which nothing succeeded. It fails the job at the end. */
  emptyCell: Failure | null;
  /** Ends the job at the coordinator's next turn. */
  failure: Failure | null;
}

export interface JobRecord {
  id: string;
  revision: number;
  name: string;
  labels: Record<string, string>;
  targets: string[];
  status: Status;
  verdict: Verdict | null;
  error: Failure | null;
  createdAt: string;
  startedAt: string | null;
  finishedAt: string | null;
  /** Baselines that are chosen by labels start afresh at an accepted job. */
  acceptedAt?: string | null;
  /** Cell ids, in report order. */
  cells: string[];
  trialsTotal: number;
  estimatedCostUsd: number;
  runState: RunState;
}

export const NEW_RUN_STATE: RunState = {
  stepsTaken: 0,
  step: null,
  servers: null,
  ready: [],
  loading: null,
  trialsDone: 0,
  added: [],
  probes: [],
  sequenceFrom: 0,
  usage: { workerMs: 0, invocations: 0 },
  voidedBy: null,
  notBeforeMs: 0,
  emptyCell: null,
  failure: null,
};
