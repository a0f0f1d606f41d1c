// Files that are too large or too private to stand in a job. An upload lasts as long as some job names it.

import { digest } from '../base/digest.ts';
import type { Upload } from '../contract/uploads.ts';
import { deleteLater } from './leftover-notes.ts';
import { allLong, putLong } from './long-documents.ts';
import type { Table } from './table.ts';
import type { WritePace } from './write-pace.ts';

type Files = Record<string, string>;

/** How long an upload waits for a job. */
const UNUSED_MS = 86_400_000;

const partition = (id: string): string => `upload#${id}`;

export class UploadStore {
  constructor(private readonly table: Table) {}

  /** Its size is written last, so one that has a size is whole. */
  async put(files: Files): Promise<Upload> {
    const id = digest(files, 32);
    const bytes = Object.values(files).reduce((sum, text) => sum + Buffer.byteLength(text), 0);
    if ((await this.bytesOf(id)) === undefined) {
      await deleteLater(this.table, { upload: id }, Date.now() + UNUSED_MS);
      await putLong(this.table, { pk: partition(id), sk: 'files' }, files);
      await this.table.put({ pk: partition(id), sk: 'bytes', bytes });
    }
    return { id, bytes };
  }

  /** Undefined if there is no such upload. */
  async bytesOf(id: string): Promise<number | undefined> {
    return (await this.table.get({ pk: partition(id), sk: 'bytes' }))?.bytes as number | undefined;
  }

  async files(id: string): Promise<Files | undefined> {
    return (await allLong<Files>(this.table, partition(id), 'files'))[0];
  }

  async hold(id: string, jobId: string): Promise<void> {
    await this.table.put({ pk: partition(id), sk: `job#${jobId}` });
  }

  release(id: string, jobId: string): Promise<void> {
    return this.table.delete({ pk: partition(id), sk: `job#${jobId}` });
  }

  async deleteIfUnused(id: string, pace: WritePace): Promise<void> {
    const { items } = await this.table.page(partition(id), { prefix: 'job#', limit: 1 });
    if (items.length === 0) await this.table.deleteAll(partition(id), undefined, pace);
  }
}
