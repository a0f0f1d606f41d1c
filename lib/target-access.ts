import { ArnFormat, Aws, Stack } from 'aws-cdk-lib';
import { type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { allowReading } from './service-secrets.ts';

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
