import type { DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { createStore, type Services } from '../../shared/store/store.ts';
import { Table } from '../../shared/store/table.ts';
import { fileSecrets } from './file-secrets.ts';

export const TABLE_NAME = 'dbswarm';

export interface LocalAccess {
  home: string;
  endpoint: string;
  /** Stands in for an AWS access key id. The local store answers to nothing else. */
  token: string;
}

/** Everything is explicit, so that no AWS profile or variable of the user's can redirect the client. */
export function localClientConfig({ endpoint, token }: LocalAccess): DynamoDBClientConfig {
  process.env.AWS_EC2_METADATA_DISABLED = 'true';
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return {
    endpoint,
    region: 'local',
    credentials: { accessKeyId: token, secretAccessKey: 'dummy' },
    defaultsMode: 'standard',
    retryMode: 'standard',
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
  };
}

export function localServices(access: LocalAccess): Services {
  return {
    store: createStore(new Table(TABLE_NAME, localClientConfig(access))),
    secrets: fileSecrets(access.home),
  };
}
