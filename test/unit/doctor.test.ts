import { expect, it } from 'vitest';
import { createApp } from '../../api/app.ts';
import { connect } from '../../api/client/index.ts';
import { judgeMachine } from '../../cli/embedded/machine.ts';
import { runAdminTask } from '../../functions/worker/admin-tasks.ts';
import { failed } from '../../shared/base/errors.ts';
import { failJob } from '../../shared/service/close-job.ts';
import { hostOver, profileWith, registerTargets } from '../support/aws/plain-host.ts';
import { useLocalServices } from '../support/local-services.ts';

const services = useLocalServices();

async function diagnose(profile, more: object) {
  const app = createApp({
    ...hostOver(services, profile),
    adminKeys: async () => ['key'],
    launch: (id) => failJob(services.store, id, { code: 'worker_lost', message: 'A worker died.' }),
    ...more,
  });
  const found = await connect({ url: 'http://127.0.0.1', apiKey: 'key', fetch: app.request }).doctor();
  return found.map(({ outcome, part, message }) => `${outcome} ${part}: ${message}`);
}

it('names the quota, the zones and a worker that cannot reach its secrets, and goes no further', async () => {
  const secrets = {
    get: () => Promise.reject(failed('secrets_unreachable', 'Secrets Manager did not answer.')),
  };
  const worker = (task) => runAdminTask(task, { ...services, secrets });
  expect(await diagnose(profileWith(10, ['a', 'b']), { runAdminTask: worker })).toEqual([
    expect.stringMatching(/^warn quota: .* 7 workers at once. In Service Quotas/),
    expect.stringMatching(/^warn zone: .* Set availabilityZone/),
    'fail workers: Secrets Manager did not answer.',
  ]);
});

it("gives a failed job's cause, and what limits each target", async () => {
  await registerTargets(services, { down: 'mysql://u@127.0.0.1:1/d', small: 'mysql://u@127.0.0.1:2/d' });
  const results = {
    down: { reachable: false, error: { message: 'It refused the connection.' } },
    small: {
      ...{ reachable: true, version: '8.4.2', roundTripMs: 0.9, zone: 'b' },
      rights: { missing: ['DROP'] },
      limits: { maxConnections: 30, connectionsInUse: 20, readOnly: true },
    },
  };
  const found = await diagnose(profileWith(1000, ['a']), {
    runAdminTask: async ({ target }) => ({ result: results[target] }),
  });
  expect(found).toEqual([
    expect.stringMatching(/^pass quota: .* 997 workers/),
    'pass zone: The workers are all in a.',
    expect.stringMatching(/^pass workers/),
    expect.stringMatching(/^fail job: Job \w+ ended as failed. A worker died.$/),
    'fail target down: It refused the connection.',
    expect.stringMatching(
      /^warn target small: .* settings to b\. .* lacks DROP.* read-only.* only 10 connections/,
    ),
  ]);
});

it.each([
  [{}, []],
  [{ cores: 1 }, ['cpu']],
  [{ busy: 0.5, freeDiskBytes: 1e6 }, ['cpu', 'disk']],
  [{ freeMemoryBytes: 1e8, openFiles: 256 }, ['memory', 'files']],
])('on a machine with %j, warns of %j', (lack, parts) => {
  const machine = {
    cores: 4,
    busy: 0.02,
    freeMemoryBytes: 4e9,
    freeDiskBytes: 9e9,
    openFiles: Infinity,
    ...lack,
  };
  expect(judgeMachine(machine).flatMap(({ outcome, part }) => (outcome === 'warn' ? part : []))).toEqual(
    parts,
  );
});
