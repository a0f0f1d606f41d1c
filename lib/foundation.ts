import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Environment } from '../shared/aws/environment.ts';
import type { JobTable } from './job-table.ts';
import type { ServiceSecrets } from './service-secrets.ts';

/** What the service's constructs share. */
export interface Foundation {
  table: JobTable;
  secrets: ServiceSecrets;
  /** Where a function finds those two. */
  environment: Pick<Environment, 'DBSWARM_TABLE' | 'DBSWARM_SECRET_PREFIX'>;
  logRetention: RetentionDays;
}
