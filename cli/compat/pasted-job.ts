// What `dbswarm sysbench` and `dbswarm wrk` share: their stdout is the original's, and all else goes to stderr.

import type { Command } from 'commander';
import type { Job, WaitOptions } from '../../api/client/client.ts';
import type { JobResult } from '../../shared/contract/result.ts';
import { exitingWith } from '../commands/define.ts';
import { exitCodeOf, follow, submitJob } from '../follow.ts';
import { type Interruption, note } from '../process.ts';
import type { Service } from '../service.ts';

export async function runJob(client: Service, job: Job, options: WaitOptions): Promise<JobResult> {
  return follow(client, await submitJob(client, job), options);
}

export function remarkOn(job: JobResult, interruption: Interruption): number {
  for (const { message } of job.cells.flatMap((cell) => cell.warnings)) note(`Warning: ${message}`);
  if (job.error) note(`dbswarm: ${job.error.message}`);
  else
    note(job.status === 'cancelled' ? `dbswarm: Job ${job.id} was cancelled.` : `Stored as job ${job.id}.`);
  return exitCodeOf(job, interruption);
}

/** They read their own arguments, in their originals' grammar. */
export const pastedCommand = (action: (args: string[]) => Promise<number>) => (command: Command) =>
  command.argument('[args...]').allowUnknownOption().helpOption(false).action(exitingWith(action));
