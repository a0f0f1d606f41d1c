import { CfnOutput, Fn, Stack, type StackProps } from 'aws-cdk-lib';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import { HOURS_A_MONTH, INTERFACE_ENDPOINT_HOUR_USD, SECRET_MONTH_USD } from '../shared/aws/prices.ts';
import { Dbswarm, type DbswarmProps } from './dbswarm.ts';

/** Names a network by its ids, which needs a stack with an account and a region. */
export interface DbswarmStackProps
  extends StackProps,
    Omit<DbswarmProps, 'vpc' | 'vpcSubnets' | 'securityGroups'> {
  vpcId?: string;
  subnetIds?: string[];
  securityGroupIds?: string[];
}

/** The service in a stack of its own. */
export class DbswarmStack extends Stack {
  readonly service: Dbswarm;

  constructor(scope: Construct, id: string, props: DbswarmStackProps = {}) {
    super(scope, id, {
      description: 'dbswarm, a benchmarking service for MySQL, MariaDB and PostgreSQL',
      ...props,
    });
    this.service = new Dbswarm(this, 'Service', { ...props, ...this.findNetwork(props) });
    const { url, adminKey, network } = this.service;

    const endpoints = [network.secretsEndpoint, network.rdsEndpoint].filter(Boolean).length;
    const idleUsd = SECRET_MONTH_USD + endpoints * INTERFACE_ENDPOINT_HOUR_USD * HOURS_A_MONTH;
    const outputs = {
      Url: url,
      AdminKeyArn: adminKey.secretArn,
      VpcId: network.vpc.vpcId,
      WorkerSecurityGroups: Fn.join(
        ',',
        network.securityGroups.map((group) => group.securityGroupId),
      ),
      WorkerZones: Fn.join(',', network.zones),
      IdleCost: `About $${idleUsd.toFixed(2)} a month at us-east-1 prices, and $${SECRET_MONTH_USD.toFixed(2)} for each target or channel`,
    };
    for (const [name, value] of Object.entries(outputs)) new CfnOutput(this, name, { value });
  }

  private findNetwork({ vpcId, subnetIds, securityGroupIds }: DbswarmStackProps): DbswarmProps {
    if (!vpcId) {
      if (subnetIds || securityGroupIds) throw new Error('subnetIds and securityGroupIds need a vpcId.');
      return {};
    }
    const vpc = Vpc.fromLookup(this, 'Vpc', { vpcId });
    // The CDK first synthesizes with a stand-in, then looks the VPC up and synthesizes again.
    if (vpc.vpcId !== vpcId) return { vpc, availabilityZone: undefined };
    const all = [...vpc.privateSubnets, ...vpc.isolatedSubnets, ...vpc.publicSubnets];
    const subnets = subnetIds?.map((subnetId) => {
      const subnet = all.find((candidate) => candidate.subnetId === subnetId);
      if (subnet) return subnet;
      throw new Error(`${vpcId} has no subnet ${subnetId}. If it is new, run "cdk context --clear".`);
    });
    return {
      vpc,
      vpcSubnets: subnets && { subnets },
      // The user's groups are joined, never changed.
      securityGroups: securityGroupIds?.map((groupId) =>
        SecurityGroup.fromSecurityGroupId(this, groupId, groupId, { mutable: false }),
      ),
    };
  }
}
