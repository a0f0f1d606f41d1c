import { join } from 'node:path';
import type { DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { failed } from '../../shared/base/errors.ts';
import type { Bell } from '../../shared/store/bell.ts';
import { createStore, type SecretStore, type Services } from '../../shared/store/store.ts';
import { Table } from '../../shared/store/table.ts';
import { readIfThere, writePrivately } from './home.ts';
import { folderContents } from './upload-folder.ts';

interface SecretsFile {
  v: 1;
  secrets: Record<string, unknown>;
}

/** Only the host writes the file, and each write is synchronous, so none can be lost. */
export function fileSecrets(home: string): SecretStore {
  const path = join(home, 'secrets.json');
  const read = (): SecretsFile => readIfThere<SecretsFile>(path) ?? { v: 1, secrets: {} };
  return {
    async put(name, value) {
      const file = read();
      file.secrets[name] = value;
      writePrivately(path, file);
      return name;
    },
    async get(ref) {
      if (ref.startsWith('arn:')) {
        throw failed(
          'missing_secret',
          'The embedded host does not read Secrets Manager. Give the target a password, or use the service on AWS.',
        );
      }
      const value = read().secrets[ref];
      if (value === undefined)
        throw failed('missing_secret', `The secret ${ref} is missing from ${path}. Register it again.`);
      return value;
    },
    async delete(ref) {
      const file = read();
      delete file.secrets[ref];
      writePrivately(path, file);
    },
  };
}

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

export function localServices(access: LocalAccess, bell?: Bell): Services {
  return {
    store: createStore(new Table(TABLE_NAME, localClientConfig(access)), folderContents(access.home), bell),
    secrets: fileSecrets(access.home),
  };
}
