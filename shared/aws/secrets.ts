import type { SecretStore } from '../secrets.ts';
import { optionalSetting, setting } from './environment.ts';
import { secretsClient, secretsManager } from './secrets-manager.ts';

export const awsSecrets = (): SecretStore =>
  secretsManager(
    secretsClient({ endpoint: optionalSetting('DBSWARM_SECRETS_ENDPOINT') }),
    setting('DBSWARM_SECRET_PREFIX'),
  );
