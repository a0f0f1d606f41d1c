// From format 1 to 2: the content of uploads leaves the table.

import { unique } from '../base/group-by.ts';
import type { Key, Table } from './table.ts';
import { CONTENT_IN_TABLE, UPLOAD_PREFIX, type UploadStore } from './upload-store.ts';

const PROGRESS: Key = { pk: 'migrations', sk: 'uploads' };

const HOLDS_CONTENT = {
  text: 'begins_with(#pk, :upload) AND begins_with(#sk, :content)',
  values: { ':upload': UPLOAD_PREFIX, ':content': CONTENT_IN_TABLE },
};

export class UploadMigration {
  constructor(
    private readonly table: Table,
    private readonly uploads: UploadStore,
  ) {}

  async isDone(): Promise<boolean> {
    return Boolean((await this.table.get(PROGRESS))?.isDone);
  }

  /** No list names every upload, so it reads the whole table, once. It goes on from where its time last ran out. */
  async run(withinMs = Infinity): Promise<void> {
    const deadlineMs = Date.now() + withinMs;
    const progress = await this.table.get(PROGRESS);
    if (progress?.isDone) return;
    let after = progress?.after as Key | undefined;
    do {
      const { keys, last } = await this.table.scan(HOLDS_CONTENT, after);
      for (const pk of unique(keys.map((key) => key.pk))) {
        await this.uploads.moveOutOfTable(pk.slice(UPLOAD_PREFIX.length));
        // What a sending that was cut short left has no first piece, and so nothing to move.
        await this.table.deleteAll(pk, CONTENT_IN_TABLE);
      }
      after = last;
      await this.table.put({ ...PROGRESS, after, isDone: !after });
    } while (after && Date.now() < deadlineMs);
  }
}
