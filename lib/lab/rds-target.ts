import { Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import { InstanceType } from 'aws-cdk-lib/aws-ec2';
import * as rds from 'aws-cdk-lib/aws-rds';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import type { SettledDatabase } from './lab-props.ts';
import { LAB_DATABASE, LAB_PORT, LAB_USER, type LabSite, type LabTarget, loginSecret } from './lab-site.ts';

function engineOf({ engine, version }: SettledDatabase): rds.IInstanceEngine {
  const series = version.split('.').slice(0, 2).join('.');
  return engine === 'mysql'
    ? rds.DatabaseInstanceEngine.mysql({ version: rds.MysqlEngineVersion.of(version, series) })
    : rds.DatabaseInstanceEngine.mariaDb({ version: rds.MariaDbEngineVersion.of(version, series) });
}

/** One RDS instance that leaves nothing behind. */
export class RdsTarget extends Construct implements LabTarget {
  readonly name: string;
  readonly host: string;
  readonly secret: ISecret;

  constructor(scope: Construct, site: LabSite, database: SettledDatabase) {
    super(scope, `Rds-${database.name}`);
    this.name = database.name;
    this.secret = loginSecret(this);
    const instance = new rds.DatabaseInstance(this, 'Instance', {
      engine: engineOf(database),
      instanceType: new InstanceType(database.instanceClass.replace(/^db\./, '')),
      storageType: database.storage as rds.StorageType,
      allocatedStorage: database.storageGb,
      iops: database.iops,
      storageEncrypted: true,
      vpc: site.vpc,
      vpcSubnets: { subnets: site.vpc.isolatedSubnets },
      availabilityZone: site.subnet.availabilityZone,
      securityGroups: [site.securityGroup],
      publiclyAccessible: false,
      port: LAB_PORT,
      databaseName: LAB_DATABASE,
      credentials: rds.Credentials.fromPassword(LAB_USER, this.secret.secretValueFromJson('password')),
      // A backup or an upgrade in the middle of a study would be measured with it.
      backupRetention: Duration.days(0),
      autoMinorVersionUpgrade: false,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.host = instance.dbInstanceEndpointAddress;
    Validations.of(instance).acknowledge(
      {
        id: 'AwsSolutions-RDS3',
        reason: 'A standby would double the cost, and add its round trip to every commit.',
      },
      { id: 'AwsSolutions-RDS10', reason: '"cdk destroy" must remove the whole lab.' },
      { id: 'AwsSolutions-RDS11', reason: 'Only the workers can reach the port, whatever its number.' },
      { id: 'AwsSolutions-RDS13', reason: 'It holds only generated rows.' },
    );
  }
}
