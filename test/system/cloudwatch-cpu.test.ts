// The RDS names here are only ever sent to moto. Nothing connects to them.

import { spawn } from 'node:child_process';
import { CloudWatchClient, PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { freePort } from '../../cli/local-servers/throwaway-server.ts';
import { addCloudWatchCpu } from '../../functions/coordinator/cloudwatch-cpu.ts';
import { NEW_RUN_STATE } from '../../shared/store/job-record.ts';
import { useLocalServices } from '../support/local-services.ts';
import { describeWith, program } from '../support/needs.ts';
import { definitionOf, simulate } from '../support/simulated-jobs.ts';

const MINUTE_MS = 60_000;
const NOW_MS = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;

describeWith(['moto'], 'CPU from CloudWatch', () => {
  const services = useLocalServices();
  let moto: ReturnType<typeof spawn>;
  let endpoint: string;

  beforeAll(async () => {
    const port = await freePort();
    endpoint = `http://127.0.0.1:${port}`;
    moto = spawn(program('moto').path, ['-H', '127.0.0.1', '-p', String(port)], { stdio: 'ignore' });
    const env = {
      AWS_ENDPOINT_URL_CLOUDWATCH: endpoint,
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_PROFILE: undefined,
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    await vi.waitFor(() => fetch(`${endpoint}/moto-api/`), { timeout: 120_000, interval: 200 });
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    moto?.kill();
  });

  /** One point a minute, beginning `minutesAgo`. */
  const publish = (instance: string, minutesAgo: number, values: number[]) =>
    new CloudWatchClient({ endpoint, region: 'eu-west-1' }).send(
      new PutMetricDataCommand({
        Namespace: 'AWS/RDS',
        MetricData: values.map((Value, index) => ({
          MetricName: 'CPUUtilization',
          Dimensions: [{ Name: 'DBInstanceIdentifier', Value: instance }],
          Timestamp: new Date(NOW_MS - (minutesAgo - index) * MINUTE_MS),
          Value,
        })),
      }),
    );

  /** Stores a job of one trial, and gives a function that looks for its CPU. */
  async function jobOn(instance: string, minutesAgo: number, seconds: number) {
    const trial = { startedAt: new Date(NOW_MS - minutesAgo * MINUTE_MS).toISOString(), seconds };
    const [cell] = simulate({ targets: 'db' }, () => ({ tps: 100, trial })).cells;
    const job = { id: instance, cells: [cell.id] };
    await services.store.results.putCell(job.id, cell);
    await services.store.jobs.create(
      { ...job, runState: NEW_RUN_STATE } as never,
      definitionOf({ targets: 'db' }),
    );
    const target = { name: 'db', host: `${instance}.c9abc.eu-west-1.rds.amazonaws.com`, metricsUrl: null };
    return async () => {
      const isDone = await addCloudWatchCpu(services.store, job, [target as never]);
      return { isDone, ...(await services.store.results.cells(job))[0].server };
    };
  }

  it("takes the instance's minutes that lie wholly within a trial", async () => {
    await publish('shop', 21, [5, 60, 90, 99]);
    await publish('other', 21, [1, 1, 1, 1]);
    expect(await (await jobOn('shop', 20.5, 180))()).toMatchObject({
      isDone: true,
      cpu: { source: 'cloudwatch', scope: 'machine', meanPercent: 75, peakPercent: 90 },
      missing: [],
    });
  });

  it('waits for a point that is still to come, but not for ever', async () => {
    const look = await jobOn('late', 1, 60);
    expect(await look()).toMatchObject({ isDone: false, cpu: null });
    await publish('late', 1, [42]);
    expect(await look()).toMatchObject({ isDone: true, cpu: { meanPercent: 42 } });
    expect(await (await jobOn('silent', 9, 60))()).toMatchObject({
      isDone: true,
      missing: [expect.stringMatching(/no points/)],
    });
  });

  it('says why a short trial, or a failed request, gives none', async () => {
    expect(await (await jobOn('short', 1.5, 60))()).toMatchObject({
      cpu: null,
      missing: [expect.stringMatching(/2 minutes/)],
    });
    vi.stubEnv('AWS_ENDPOINT_URL_CLOUDWATCH', `http://127.0.0.1:${await freePort()}`);
    expect(await (await jobOn('refused', 1, 60))()).toMatchObject({
      isDone: true,
      missing: [expect.stringMatching(/cloudwatch:GetMetricData/)],
    });
  });
});
