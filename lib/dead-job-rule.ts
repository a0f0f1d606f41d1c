import { Duration } from 'aws-cdk-lib';
import { Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { Foundation } from './foundation.ts';
import { ServiceFunction } from './service-function.ts';

/** Closes the job of an execution that ended badly, which stops its workers and frees its targets. */
export class DeadJobRule extends Construct {
  constructor(scope: Construct, id: string, foundation: Foundation, machine: IStateMachine) {
    super(scope, id);
    const { table, environment, logRetention } = foundation;
    const closer = new ServiceFunction(this, 'Closer', {
      bundle: 'closer',
      memorySize: 512,
      timeout: Duration.minutes(5),
      environment: { ...environment, DBSWARM_STATE_MACHINE_ARN: machine.stateMachineArn },
      logRetention,
    });
    table.grantJobAccess(closer.role);
    machine.grantStartExecution(closer.role);

    new Rule(this, 'Rule', {
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: { stateMachineArn: [machine.stateMachineArn], status: ['FAILED', 'TIMED_OUT', 'ABORTED'] },
      },
      targets: [new LambdaFunction(closer.lambda)],
    });
  }
}
