import { ArnFormat, Duration, Stack, Validations } from 'aws-cdk-lib';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnScheduleGroup } from 'aws-cdk-lib/aws-scheduler';
import { Construct } from 'constructs';
import type { Environment } from '../shared/aws/environment.ts';
import type { TimerEvent } from '../shared/aws/scheduler.ts';
import { validate } from '../shared/base/input/fields.ts';
import { age } from '../shared/contract/pruning.ts';
import type { ServiceFunction } from './service-function.ts';

/** What invokes the API's function by the clock. Its timers are in a group, so they go when the stack does. */
export class Schedules extends Construct {
  readonly environment: Pick<Environment, 'DBSWARM_SCHEDULE_GROUP' | 'DBSWARM_SCHEDULER_ROLE_ARN'>;
  private readonly role: Role;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    const group = new CfnScheduleGroup(this, 'Group');
    const conditions = {
      StringEquals: { 'aws:SourceAccount': Stack.of(this).account, 'aws:SourceArn': group.attrArn },
    };
    this.role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('scheduler.amazonaws.com', { conditions }),
    });
    this.environment = { DBSWARM_SCHEDULE_GROUP: group.ref, DBSWARM_SCHEDULER_ROLE_ARN: this.role.roleArn };
  }

  invoke({ lambda, role }: ServiceFunction, retention: string | undefined): void {
    this.role.addToPolicy(
      new PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [lambda.functionArn] }),
    );
    const timers = Stack.of(this).formatArn({
      service: 'scheduler',
      resource: 'schedule',
      resourceName: `${this.environment.DBSWARM_SCHEDULE_GROUP}/*`,
      arnFormat: ArnFormat.SLASH_RESOURCE_NAME,
    });
    const actions = ['Create', 'Update', 'Delete'].map((verb) => `scheduler:${verb}Schedule`);
    role.addToPolicy(new PolicyStatement({ actions, resources: [timers] }));
    role.addToPolicy(new PolicyStatement({ actions: ['iam:PassRole'], resources: [this.role.roleArn] }));
    Validations.of(role).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: "Timers are made as schedules are added, all in this installation's group.",
    });
    // Lambda would hold a throttled firing for six hours, and a night's load could land in working hours.
    lambda.configureAsyncInvoke({ maxEventAge: Duration.minutes(15) });

    const invokeEvery = (id: string, period: Duration, event: TimerEvent): Rule =>
      new Rule(this, id, {
        schedule: Schedule.rate(period),
        targets: [new LambdaFunction(lambda, { event: RuleTargetInput.fromObject(event) })],
      });
    invokeEvery('Uploads', Duration.minutes(15), { tidyUploads: true });
    if (retention !== undefined)
      invokeEvery('Retention', Duration.hours(1), { retention: validate(age, retention, 'retention') });
  }
}
