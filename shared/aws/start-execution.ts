import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { setting, withTimeout } from './environment.ts';
import type { Position } from './executions.ts';

const client = new SFNClient(withTimeout(5000));

/** Doing so twice under one name starts it once. */
export async function startExecution(jobId: string, name = jobId): Promise<void> {
  const input = JSON.stringify({ jobId, part: 1, turn: 0 } satisfies Position);
  const stateMachineArn = setting('DBSWARM_STATE_MACHINE_ARN');
  await client.send(new StartExecutionCommand({ stateMachineArn, name, input })).catch((error) => {
    if (error.name !== 'ExecutionAlreadyExists') throw error;
  });
}
