// The content of uploads, as files that only their owner can read.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { UploadContents } from '../../shared/store/upload-store.ts';
import { homeError } from './home.ts';

export function folderContents(home: string): UploadContents {
  const folder = (id: string): string => join(home, 'uploads', id);
  const file = (id: string): string => join(folder(id), 'files.json.gz');
  return {
    // Each upload has a folder, so that a draft which a crash left behind is deleted with it.
    async write(id, body) {
      const draft = join(folder(id), `${randomUUID()}.tmp`);
      try {
        await mkdir(folder(id), { recursive: true, mode: 0o700 });
        await writeFile(draft, body, { mode: 0o600, flush: true });
        await rename(draft, file(id));
      } catch (error) {
        throw homeError(home, error);
      }
    },
    keep: async (id) => existsSync(file(id)),
    read: (id) =>
      readFile(file(id)).catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error))),
    delete: (id) => rm(folder(id), { recursive: true, force: true }),
  };
}
