import { expect, it } from 'vitest';
import type { LocalCloud } from '../support/aws/local-cloud.ts';
import { putInTable, readingUpload } from '../support/uploads.ts';

export function uploadsOnAws(cloud: LocalCloud, job: (more: object) => object): void {
  const objects = async (id: string) => (await cloud.objectKeys()).filter((key) => key.endsWith(id));
  const contentItems = (id: string) => cloud.table.all(`upload#${id}`, { prefix: 'files' });

  it('moves uploads from the table to S3, which expires only those that nothing holds', async () => {
    const { api } = cloud;
    const held = await putInTable(cloud.table, { 'ids.csv': 'id\n1\n' }, 'schedule:old');
    const unused = await putInTable(cloud.table, { 'ids.csv': 'id\n2\n' });
    await cloud.fireRule('tidyUploads');
    expect([await contentItems(held), await contentItems(unused)]).toEqual([[], []]);
    expect(await objects(unused)).toEqual([`sent/${unused}`]);

    await cloud.expireObjects();
    expect([await objects(held), await objects(unused)]).toEqual([[`held/${held}`], []]);
    const reading = (id: string) =>
      job({ workloads: [readingUpload(id)], workers: 1, events: 20, warmup: 0 });
    expect((await api.call('POST', '/jobs', reading(unused))).body.code).toBe('unknown_upload');
    const done = await api.measure(reading(held));
    expect(done.cells[0]).toMatchObject({ events: 20, errors: { total: 0 } });
    await api.ok('DELETE', `/jobs/${done.id}`);
    expect(await objects(held)).toEqual([`held/${held}`]);
  });

  it('deletes an upload from S3 with its last holder', async () => {
    const { api } = cloud;
    const { id } = await api.ok('POST', '/uploads', { files: { 'ids.csv': 'id\n3\n' } });
    await api.ok('PUT', '/schedules/files', { cron: '@daily', job: job({ workloads: [readingUpload(id)] }) });
    expect([await objects(id), await contentItems(id)]).toEqual([[`held/${id}`, `sent/${id}`], []]);
    await api.ok('DELETE', '/schedules/files');
    expect(await objects(id)).toEqual([]);
  });
}
