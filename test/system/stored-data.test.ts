// What an earlier release stored must open whole. The fixture is never written again: add a new one beside it.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { fileSecrets } from '../../cli/embedded/local-services.ts';
import { parseMark } from '../../functions/worker/datasets/tables.ts';
import { FORMAT_NAMES } from '../../shared/contract/routes.ts';
import { ROOT, useFolder } from '../support/cli.ts';
import { planOf } from '../support/plans.ts';
import { apiAt, startService } from '../support/service.ts';

const FIXTURE = join(ROOT, 'test/fixtures/store-v1');
const expected = JSON.parse(readFileSync(join(FIXTURE, 'expected.json'), 'utf8'));
const home = useFolder();

it('opens a store of format 1, with its jobs, series, targets, keys and secrets', async () => {
  cpSync(join(FIXTURE, 'home'), home, { recursive: true });
  const service = await startService(home);
  onTestFinished(() => service.stop().then(() => {}));
  const api = apiAt(service.url, expected.readKey);

  for (const [path, reply] of Object.entries(expected.replies))
    expect(await api.ok('GET', path), path).toMatchObject(reply);
  const jobs = expected.replies['/jobs'].items;
  expect(jobs.map(({ status }) => status).sort()).toEqual(['failed', 'succeeded', 'succeeded', 'succeeded']);
  for (const { id, spec } of await Promise.all(jobs.map((job) => api.job(job.id)))) {
    for (const format of FORMAT_NAMES)
      expect((await api.call('GET', `/jobs/${id}/report?format=${format}`)).status, format).toBe(200);
    if (!spec.imported) await service.ok('POST', '/jobs?dryRun=true', spec);
  }
  expect(await fileSecrets(home).get(expected.replies['/targets'].items[0].secretRef)).toMatchObject({
    password: 'fixture',
  });
});

it('still knows the tables that format 1 loaded, and would reuse them', () => {
  const [table] = planOf('oltp_point_select', { tableSize: 100 }).tables;
  expect(parseMark('sbtest1', expected.mark)).toMatchObject({ state: 'whole', definition: table.definition });
});
