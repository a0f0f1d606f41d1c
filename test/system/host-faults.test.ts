import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, it } from 'vitest';
import { connect } from '../../api/client/index.ts';
import { attach } from '../../cli/embedded/attach.ts';
import { localServices } from '../../cli/embedded/local-services.ts';
import { openLocalStore } from '../../cli/embedded/local-store.ts';
import { submitJob } from '../../cli/follow.ts';
import { cleanEnv, ROOT, startCli, useFolder } from '../support/cli.ts';
import { useHttpServers } from '../support/http-server.ts';
import { childrenOf, signalAll } from '../support/processes.ts';
import { startService } from '../support/service.ts';

const folder = useFolder();
const serveHttp = useHttpServers();
const LOAD = '--workload http --connections 1 --rate 20 --warmup 0';

async function setUp() {
  const home = mkdtempSync(join(folder, 'home-'));
  const start = (args: string, env = {}) => startCli(args.split(' '), { DBSWARM_HOME: home, ...env });
  const hostPid = (): number => JSON.parse(readFileSync(join(home, 'host.json'), 'utf8')).pid;
  const jobs = async () => JSON.parse((await start('list --json').done).stdout);
  return { home, start, hostPid, jobs, ...(await serveHttp((_, response) => response.end())) };
}

// All together, since the first three wait most of a minute for something to give up.
describe.concurrent('workers that freeze', () => {
  it('are replaced', async ({ expect, onTestFinished }) => {
    const { home, url } = await setUp();
    const service = await startService(home);
    onTestFinished(async () => void (await service.stop()));
    const { id } = await service.submit({
      targets: [await service.target(url)],
      workloads: ['http'],
      rate: 20,
      duration: 5,
    });
    await service.until(id, ({ progress }) => progress.phase === 'measuring');
    signalAll(childrenOf(service.pid), 'SIGSTOP');
    const [cell] = (await service.finished(id)).cells;
    expect(cell.events + cell.unfinished + cell.unsent).toBe(100);
    expect(cell.warnings.map(({ code }) => code)).toContain('trial_rerun');
    await expect.poll(() => childrenOf(service.pid)).toEqual([]);
  });
});

describe.concurrent('a host that stops answering', () => {
  it('cancels the job of a command that gave up, when it wakes', async ({ expect, onTestFinished }) => {
    const { start, hostPid, jobs, url, requests } = await setUp();
    const { done } = start(`run --target ${url} ${LOAD} --duration 10m`);
    await expect.poll(() => requests.length).toBeGreaterThan(0);
    const pid = hostPid();
    onTestFinished(() => void signalAll([pid], 'SIGCONT'));
    process.kill(pid, 'SIGSTOP');
    const [run, wait] = await Promise.all([done, start('wait SOME').done]);
    expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/is frozen.* Job \w+ is cancelled/) });
    expect(wait.stderr).toMatch(/is frozen.* Job SOME may go on\. To stop it: dbswarm cancel SOME/);

    const sent = requests.length;
    process.kill(pid, 'SIGCONT');
    await expect.poll(async () => (await jobs())[0].status).toBe('cancelled');
    expect(requests.length).toBe(sent);
  });

  it('runs no job that it had not yet answered for', async ({ expect, onTestFinished }) => {
    const { home, url, requests } = await setUp();
    const service = await startService(home);
    onTestFinished(async () => void (await service.stop('SIGKILL')));
    const job = { targets: [await service.target(url)], workloads: ['http'], rate: 20, duration: '10m' };
    const embedded = await attach(home, 'job');
    const client = { ...connect({ url: embedded.url, apiKey: embedded.key, retryForMs: 0 }), embedded };
    process.kill(service.pid, 'SIGSTOP');
    await expect(submitJob(client, job)).rejects.toThrow(/is frozen.* The job is cancelled/);
    process.kill(service.pid, 'SIGCONT');
    const statuses = async () => (await service.ok('GET', '/jobs')).items.map(({ status }) => status);
    await expect.poll(statuses).toEqual(['cancelled']);
    expect(requests).toEqual([]);
  });

  it.for([
    ['SIGKILL', 'was killed by SIGKILL'],
    ['SIGTERM', 'was stopped by SIGTERM'],
  ])('is named as ended by %s', async ([signal, cause], { expect }) => {
    const { start, hostPid, url, requests } = await setUp();
    const { done } = start(`run --target ${url} ${LOAD} --duration 10m`);
    await expect.poll(() => requests.length).toBeGreaterThan(0);
    process.kill(hostPid(), signal);
    const { code, stderr } = await done;
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(cause) });
    expect(stderr).not.toMatch(/may go on|is cancelled/);
  });

  it('leaves a job on a service going, and says how to stop it', async ({ expect, onTestFinished }) => {
    const { home, start, url, requests } = await setUp();
    const service = await startService(home);
    onTestFinished(async () => void (await service.stop()));
    const { id, key } = await service.ok('POST', '/keys', { role: 'admin' });
    const { done } = start(`run --target ${url} ${LOAD} --duration 10m`, {
      DBSWARM_URL: service.url,
      DBSWARM_API_KEY: key,
    });
    await expect.poll(() => requests.length).toBeGreaterThan(0);
    await service.call('DELETE', `/keys/${id}`);
    expect((await done).stderr).toMatch(/Job (\w+) may go on\. To stop it: dbswarm cancel \1\n$/);
  });
});

describe.concurrent('a home that takes no more', () => {
  /** With a limit on the size of files, in blocks of 512 bytes. */
  const runLimited = (home: string, blocks: number, args: string) =>
    promisify(execFile)(
      'sh',
      [
        '-c',
        `ulimit -f ${blocks}; exec "$@"`,
        'sh',
        process.execPath,
        join(ROOT, 'dist/dbswarm.js'),
        ...args.split(' '),
      ],
      {
        env: { ...cleanEnv(), DBSWARM_HOME: home },
        encoding: 'utf8',
        timeout: 60_000,
        killSignal: 'SIGKILL',
      },
    ).catch((failure) => failure);

  it.for([
    ['list', 0],
    ['serve --port 0', 0],
    ['run', 8],
  ])('is named by %s', async ([command, blocks], { expect }) => {
    const { home, url } = await setUp();
    const args = command === 'run' ? `run --target ${url} ${LOAD}` : command;
    const { code, stderr } = await runLimited(home, blocks, args);
    expect({ code, stderr }).toEqual({
      code: 1,
      stderr: expect.stringContaining(`The disk that holds ${home} takes no more`),
    });
  });

  it.for([
    ['host.json', (path: string) => mkdirSync(path)],
    ['store', (path: string) => writeFileSync(path, '')],
  ])('ends serve with the cause when its %s is unusable', async ([name, spoil], { expect }) => {
    const { home } = await setUp();
    spoil(join(home, name));
    const { code, stderr } = await runLimited(home, 100_000, 'serve --port 0');
    expect({ code, stderr }).toEqual({
      code: 1,
      stderr: expect.stringMatching(`^dbswarm: .*cannot keep its data.*${name}.*\n$`),
    });
  });
});

describe.concurrent('jobs side by side', () => {
  it('are each told of the other', async ({ expect, onTestFinished }) => {
    const [{ home, url }, other] = [await setUp(), await setUp()];
    const service = await startService(home);
    onTestFinished(async () => void (await service.stop()));
    const job = { workloads: ['http'], rate: 20, warmup: 2 };
    const long = await service.submit({ ...job, targets: [await service.target(url)], duration: '10m' });
    await service.until(long.id, ({ status }) => status === 'running');
    const short = await service.run({ ...job, targets: [await service.target(other.url)] });
    await service.ok('POST', `/jobs/${long.id}/cancel`);
    await service.finished(long.id);
    await service.stop();

    const local = await openLocalStore(home);
    onTestFinished(local.close);
    const { signals } = localServices(local.access).store;
    expect((await signals.get(long.id)).neighbours.jobs).toEqual([short.id]);
    expect((await signals.get(short.id)).neighbours.jobs).toEqual([long.id]);
  });

  it('load URLs that differ in their query, which no dry run replaces', async ({
    expect,
    onTestFinished,
  }) => {
    const { home, start, url, requests } = await setUp();
    const service = await startService(home);
    onTestFinished(async () => void (await service.stop()));
    const both = await start(`run --target ${url}/?v=1 --target ${url}/?v=2 ${LOAD} --events 1 --repeats 1`)
      .done;
    expect(both.code, both.stderr).toBe(0);
    expect(requests.map((request) => request.url)).toEqual(['/?v=1', '/?v=2']);

    await service.ok('PUT', '/targets/web', { url: `${url}/?v=1` });
    await start(`wrk ${url} -H X-Variant:a --dry-run`).done;
    const secrets = () => readFileSync(join(home, 'secrets.json'), 'utf8');
    const before = secrets();
    const planned = await start(`run --target web=${url}/?v=2 ${LOAD} --dry-run`).done;
    expect(planned).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('registered with another URL'),
    });
    expect((await start(`wrk ${url} -H X-Variant:b --dry-run`).done).code).toBe(0);
    expect(secrets()).toBe(before);
  });
});
