import { ArnFormat, Names, Stack, Validations } from 'aws-cdk-lib';
import { type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';

export function allowReading(role: IRole, secretArns: string[]): void {
  role.addToPrincipalPolicy(
    new PolicyStatement({ actions: ['secretsmanager:GetSecretValue'], resources: secretArns }),
  );
}

/** The first admin key, and the names under which the API keeps passwords and webhook URLs. */
export class ServiceSecrets extends Construct {
  readonly adminKey: Secret;
  readonly prefix: string;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.prefix = `dbswarm/${Names.uniqueResourceName(scope, { maxLength: 64 })}/`;
    this.adminKey = new Secret(this, 'AdminKey', {
      description: 'The admin key of a dbswarm service',
      generateSecretString: { passwordLength: 48, excludePunctuation: true },
    });
    Validations.of(this.adminKey).acknowledge({
      id: 'AwsSolutions-SMG4',
      reason: 'People hold this key, so a schedule would lock them out. Putting a new value replaces it.',
    });
  }

  grantRead(role: IRole, folder: 'targets' | 'channels'): void {
    allowReading(role, [this.arnOfAll(role, `${folder}/`)]);
  }

  grantManage(role: IRole): void {
    const actions = ['GetSecretValue', 'CreateSecret', 'PutSecretValue', 'DeleteSecret'];
    role.addToPrincipalPolicy(
      new PolicyStatement({
        actions: actions.map((action) => `secretsmanager:${action}`),
        resources: [this.arnOfAll(role, '')],
      }),
    );
  }

  private arnOfAll(role: IRole, folder: string): string {
    const arn = Stack.of(this).formatArn({
      service: 'secretsmanager',
      resource: 'secret',
      resourceName: `${this.prefix}${folder}*`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    Validations.of(role).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason:
        "Secrets are made as targets and channels are registered, all under this installation's prefix.",
    });
    return arn;
  }
}
