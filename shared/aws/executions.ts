// A job's executions are named JOB, JOB-2, JOB-3 and so on, so none of them can be started twice.
import type { Instruction } from '../store/messages.ts';

/** An execution's input. Step Functions carries it from turn to turn. */
export interface Position {
  jobId: string;
  /** Which of the job's executions this is, from 1. */
  part: number;
  /** Times that this execution has asked the coordinator. */
  turn: number;
}

export type Turn = (Instruction & Position) | { action: 'continue'; name: string; input: Position };

export const executionName = ({ jobId, part }: Position): string => (part === 1 ? jobId : `${jobId}-${part}`);

/** Runs only the notifier, for a job that was closed from outside. */
export const epilogueName = (jobId: string): string => `${jobId}-closed`;

/** Undefined for an epilogue, and for the Map's children, which report to the same rule. */
export const jobOfExecution = (name: string): string | undefined => /^([0-9A-Z]{26})(-\d+)?$/.exec(name)?.[1];

// The bounds that the state machine and its functions must agree on.

/** The longest that Lambda lets an invocation run. */
export const LAMBDA_LIFETIME_MS = 900_000;

/**
 * How long past its lease a job still counts as alive. Nothing renews a lease while Step Functions waits to
 * retry a throttled or waking function, so this exceeds all the waits of any one state. A job that has
 * really died is closed at once by the closer, which leaves the lease as a backstop.
 */
export const LEASE_GRACE_MS = 20 * 60_000;

/** So few that an execution stays under 25,000 history events even if every state uses all its retries. */
export const TURNS_PER_EXECUTION = 100;
