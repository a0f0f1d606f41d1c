// A program that was written against a release keeps working.

import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { freePort } from '../../cli/local-servers/throwaway-server.ts';
import { SURFACE_FILE, surfaceOf } from '../contract/surface.ts';
import { ROOT, useCli } from '../support/cli.ts';
import { useHttpServers } from '../support/http-server.ts';

it('still has every released command, flag, route, field, option, column, export and prop', async () => {
  const released = readFileSync(SURFACE_FILE, 'utf8').trim().split('\n');
  const current = new Set(await surfaceOf(ROOT));
  expect(new Set(released.map((line) => line.split(' ')[0])).size).toBe(9);
  expect(released.filter((line) => !current.has(line))).toEqual([]);
});

describe('exit codes', () => {
  const cli = useCli();
  const startServer = useHttpServers();
  const job = async (...more: string[]) => {
    const { url } = await startServer((_, response) => response.end('ok'));
    return [
      'run',
      '--target',
      url,
      ...'--workload http --connections 1 --warmup 0 --duration 1s'.split(' '),
      ...more,
    ];
  };
  const UNDECIDED = ['--baseline', 'no=jobs', '--repeats', '1', '--threshold', 'tps >= baseline - 5%'];

  it.each([
    [0, []],
    [2, ['--duration', 'soon']],
    [3, ['--threshold', 'tps > 100M']],
    [4, UNDECIDED],
    [0, [...UNDECIDED, '--allow-inconclusive']],
  ])('is %d for %j', async (code, more) => {
    expect((await cli.run(await job(...more))).code).toBe(code);
  });

  it('is 1 for a target that is down', async () => {
    expect((await cli.run(`run --target http://127.0.0.1:${await freePort()} --workload http`)).code).toBe(1);
  });

  it.each([
    [130, 'SIGINT'],
    [143, 'SIGTERM'],
  ] as const)('is %d after %s', async (code, signal) => {
    const { child, output, done } = cli.start(await job('--rate', '5', '--duration', '5m'));
    await expect.poll(() => output.stderr).toContain('Job ');
    child.kill(signal);
    expect((await done).code).toBe(code);
  });
});
