import { ArnFormat, Aws, Duration, Stack, Validations } from 'aws-cdk-lib';
import { Effect, type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { LAMBDA_LIFETIME_MS } from '../shared/aws/executions.ts';
import { type Foundation, ServiceFunction } from './service-function.ts';
import { allowReading } from './service-secrets.ts';
import type { WorkerNetwork } from './worker-network.ts';

/** What Lambda needs to put a function in a VPC. */
const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** Where Lambda keeps them, RDS's included. */
const AMAZON_CAS = '/var/runtime/ca-cert.pem';

/** The only function in the VPC. It reserves no concurrency, which a new account has none of to spare. */
export class Workers extends ServiceFunction {
  constructor(
    scope: Construct,
    id: string,
    { table, secrets, environment, uploads, logRetention }: Foundation,
    readonly network: WorkerNetwork,
    readonly memoryMb: number,
  ) {
    const { secretsUrl } = network;
    super(scope, id, {
      bundle: 'worker',
      memorySize: memoryMb,
      timeout: Duration.millis(LAMBDA_LIFETIME_MS),
      environment: {
        ...environment,
        ...(secretsUrl ? { DBSWARM_SECRETS_ENDPOINT: secretsUrl } : {}),
        DBSWARM_UPLOAD_BUCKET: uploads.bucket.bucketName,
        DBSWARM_SUBNETS: network.subnetZones,
        NODE_EXTRA_CA_CERTS: AMAZON_CAS,
      },
      logRetention,
      vpc: network.vpc,
      vpcSubnets: { subnets: network.subnets },
      securityGroups: [...network.securityGroups, ...network.addedGroups],
      // A default VPC has no other kind. The endpoints stand in for the internet.
      allowPublicSubnet: true,
    });
    table.grantJobAccess(this.role, ['PutItem', 'UpdateItem']);
    secrets.grantRead(this.role, 'targets');
    uploads.grantReadHeld(this.role);

    this.role.addToPolicy(new PolicyStatement({ actions: NETWORK_ACTIONS, resources: ['*'] }));
    // Only calls from the function's own code carry this key, so the rights above are Lambda's alone.
    this.role.addToPolicy(
      new PolicyStatement({
        effect: Effect.DENY,
        actions: NETWORK_ACTIONS,
        resources: ['*'],
        conditions: { Null: { 'lambda:SourceFunctionArn': 'false' } },
      }),
    );
    Validations.of(this.role).acknowledge({
      id: 'AwsSolutions-IAM5[Resource::*]',
      reason:
        "Lambda requires its network actions on every resource. They are denied to the function's code.",
    });
  }
}

export interface TargetAccessProps {
  /** Secrets of yours that a target may name as its `secretArn`. Workers can read no others. */
  secretArns?: string[];
  /** The keys of those secrets, where they are not the AWS managed one. */
  kmsKeyArns?: string[];
  /**
   * Database users as whom a target with `iamAuth` may log in, each as `RESOURCE_ID/USER`, such as
   * `db-ABCDEFGHIJKL01234/bench`.
   */
  iamDbUsers?: string[];
  /**
   * RDS parameter groups, by name, that a job's setups may change. Without a NAT gateway, listing any adds an
   * endpoint for RDS's API, at about $7.30 a month.
   */
  parameterGroups?: string[];
  /** Multi-AZ instances and clusters, by identifier, that a job's actions may fail over. They need that endpoint too. */
  failovers?: string[];
}

/** Lets workers log in to the user's databases in the ways that the props name, and no others. */
export function grantTargetAccess(role: IRole, props: TargetAccessProps): void {
  const { secretArns = [], kmsKeyArns = [], iamDbUsers = [] } = props;
  const stack = Stack.of(role);
  if (secretArns.length > 0) allowReading(role, secretArns);
  if (kmsKeyArns.length > 0) {
    const conditions = { StringEquals: { 'kms:ViaService': `secretsmanager.${Aws.REGION}.amazonaws.com` } };
    role.addToPrincipalPolicy(
      new PolicyStatement({ actions: ['kms:Decrypt'], resources: kmsKeyArns, conditions }),
    );
  }
  if (iamDbUsers.length > 0) {
    const resources = iamDbUsers.map((resourceName) =>
      stack.formatArn({
        service: 'rds-db',
        resource: 'dbuser',
        resourceName,
        arnFormat: ArnFormat.COLON_RESOURCE_NAME,
      }),
    );
    role.addToPrincipalPolicy(new PolicyStatement({ actions: ['rds-db:connect'], resources }));
  }
}

const rdsArnOf = (role: IRole, resource: string, resourceName: string): string =>
  Stack.of(role).formatArn({
    service: 'rds',
    resource,
    resourceName,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });

function grantParameterGroups({ role, lambda }: Workers, names: string[]): void {
  const actions = ['rds:DescribeDBParameters', 'rds:ModifyDBParameterGroup', 'rds:ResetDBParameterGroup'];
  role.addToPolicy(
    new PolicyStatement({ actions, resources: names.map((name) => rdsArnOf(role, 'pg', name)) }),
  );
  role.addToPolicy(
    new PolicyStatement({ actions: ['rds:DescribeDBInstances'], resources: [rdsArnOf(role, 'db', '*')] }),
  );
  Validations.of(role).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: 'Any instance may share a parameter group, so all are looked at.',
  });
  lambda.addEnvironment('DBSWARM_PARAMETER_GROUPS', names.join());
}

/** A name does not say whether it is an instance's or a cluster's. */
function grantFailovers({ role, lambda }: Workers, names: string[]): void {
  const byResource = {
    db: ['rds:DescribeDBInstances', 'rds:RebootDBInstance'],
    cluster: ['rds:DescribeDBClusters', 'rds:FailoverDBCluster'],
  };
  for (const [resource, actions] of Object.entries(byResource))
    role.addToPolicy(
      new PolicyStatement({ actions, resources: names.map((name) => rdsArnOf(role, resource, name)) }),
    );
  lambda.addEnvironment('DBSWARM_FAILOVERS', names.join());
}

/** Lets workers change the servers that the props name, and no others. */
export function grantServerChanges(
  workers: Workers,
  { parameterGroups = [], failovers = [] }: TargetAccessProps,
): void {
  if (parameterGroups.length > 0) grantParameterGroups(workers, parameterGroups);
  if (failovers.length > 0) grantFailovers(workers, failovers);
  const url = parameterGroups.length + failovers.length > 0 && workers.network.reachRds();
  if (url) workers.lambda.addEnvironment('DBSWARM_RDS_ENDPOINT', url);
}
