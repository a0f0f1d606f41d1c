import { type App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { labInstanceName } from './lab/lab-props.ts';
import { DbswarmLabStack } from './lab/lab-stack.ts';
import { DbswarmStack } from './service-stack.ts';
import type { Settings } from './settings.ts';

/** The stacks that the settings ask for, with cdk-nag over them. */
export function addStacks(app: App, { stackName, lab, ...props }: Settings): void {
  // Only a look-up needs to know the account, so otherwise no credentials are needed to synthesize.
  const { CDK_DEFAULT_ACCOUNT: account, CDK_DEFAULT_REGION: region } = process.env;
  const env = props.vpcId || props.availabilityZone ? { account, region } : undefined;
  const labName = `${stackName}Lab`;
  const multiAz = (lab?.rds ?? []).filter((database) => database.multiAz);
  const failovers = [
    ...(props.failovers ?? []),
    ...multiAz.map(({ name }) => labInstanceName(labName, name)),
  ];
  const { service } = new DbswarmStack(app, stackName, { ...props, failovers, env });
  if (lab) new DbswarmLabStack(app, labName, { ...lab, service, env });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
}
