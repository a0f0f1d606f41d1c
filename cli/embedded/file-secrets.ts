import { join } from 'node:path';
import { failed } from '../../shared/base/errors.ts';
import type { SecretStore } from '../../shared/store/store.ts';
import { readIfThere, writePrivately } from './home.ts';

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
