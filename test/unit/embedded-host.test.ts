import { expect, it } from 'vitest';
import { Orphans } from '../../cli/embedded/holds.ts';
import { Neighbours } from '../../cli/embedded/job-runner.ts';
import { submissionKey } from '../../shared/service/submit.ts';
import { useLocalServices } from '../support/local-services.ts';

const services = useLocalServices();

it('names the jobs whose steps overlapped, however briefly, and no others', async () => {
  const { signals } = services.store;
  const neighbours = new Neighbours(signals);
  const ids = ['long', 'first', 'second', 'later'];
  for (const id of ids) await signals.create(id, 0);
  const brief = (jobId: string) => neighbours.during({ jobId, step: 1 }, async () => {});
  await neighbours.during({ jobId: 'long', step: 7 }, () => brief('first').then(() => brief('second')));
  await brief('later');
  expect(await Promise.all(ids.map(async (id) => (await signals.get(id)).neighbours))).toEqual([
    { step: 7, jobs: ['first', 'second'] },
    { step: 1, jobs: ['long'] },
    { step: 1, jobs: ['long'] },
    undefined,
  ]);
});

it('cancels a job that is stored only after its command has gone', async () => {
  const { store } = services;
  const orphans = new Orphans(store);
  await orphans.cancel('key:gone');
  for (const jobId of ['gone', 'waiting']) {
    await store.jobs.claimSubmission(submissionKey(jobId), { jobId, bodyDigest: '' });
    await store.signals.create(jobId, 0);
  }
  await orphans.cancelSubmitted();
  expect((await store.signals.get('gone')).cancelled).toBe(true);
  expect((await store.signals.get('waiting')).cancelled).toBe(false);
});
