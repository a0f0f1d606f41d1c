import { CustomResource, Duration, Stack } from 'aws-cdk-lib';
import { Policy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Dbswarm } from '../dbswarm.ts';
import { ServiceFunction } from '../service-function.ts';
import { allowReading } from '../service-secrets.ts';
import { LAB_DATABASE, LAB_PORTS, LAB_USER, type LabTarget } from './lab-site.ts';

const urlOf = ({ protocol }: LabTarget, host: string): string =>
  `${protocol}://${LAB_USER}@${host}:${LAB_PORTS[protocol]}/${LAB_DATABASE}`;

/** Registers the lab's databases through the service's API, and removes them when the lab goes. */
export class Registrar extends Construct {
  constructor(scope: Construct, id: string, service: Dbswarm, targets: LabTarget[]) {
    super(scope, id);
    // The policy belongs to the lab's stack, so that the right goes when the secrets do.
    const workersMayRead = new Policy(this, 'LabSecrets', {
      roles: [service.grantPrincipal],
      statements: [
        new PolicyStatement({
          actions: ['secretsmanager:GetSecretValue'],
          resources: targets.map(({ secret }) => secret.secretArn),
        }),
      ],
    });
    const registrar = new ServiceFunction(this, 'Handler', {
      bundle: 'registrar',
      memorySize: 256,
      timeout: Duration.minutes(15),
      environment: { DBSWARM_PUBLIC_URL: service.url, DBSWARM_ADMIN_KEY_ARN: service.adminKey.secretArn },
      logRetention: RetentionDays.ONE_WEEK,
    });
    allowReading(registrar.role, [service.adminKey.secretArn]);

    for (const target of targets) {
      const { host, replicaHost, allowServerChanges, secret } = target;
      const body = {
        url: urlOf(target, host),
        secretArn: secret.secretArn,
        replicas: replicaHost && [urlOf(target, replicaHost)],
        allowServerChanges,
      };
      new CustomResource(this, `Target-${target.name}`, {
        resourceType: 'Custom::DbswarmTarget',
        serviceToken: registrar.lambda.functionArn,
        serviceTimeout: Duration.minutes(16),
        properties: {
          Name: target.name,
          Body: Stack.of(this).toJsonString(body),
        },
      }).node.addDependency(workersMayRead, target);
    }
  }
}
