import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, startCli } from '../support/cli.ts';
import { useService } from '../support/service.ts';

const service = useService();
const cli = (...args: string[]) =>
  startCli(args, { DBSWARM_URL: service.url, DBSWARM_API_KEY: service.key }).done;
const json = async (...args: string[]) => JSON.parse((await cli(...args, '--json')).stdout);

it('gives the figures of the jobs of one name, oldest first', async () => {
  const log = join(ROOT, 'test/fixtures/logs/wrk.txt');
  const jobs = [];
  for (const [name, branch, commit] of [
    ['nightly', 'main', 'aaa111'],
    ['nightly', 'fix', 'bbb222'],
    ['other', 'main', 'ccc333'],
    ['nightly', 'main', 'ddd444'],
  ])
    jobs.push(
      await json('import', log, '--name', name, '--label', `branch=${branch}`, '--label', `commit=${commit}`),
    );
  const pointsOf = async (...flags: string[]) => {
    const { series } = await json('history', 'nightly', ...flags);
    return series.find(({ metric }) => metric === 'tps').points.map(({ job, value }) => [job, value]);
  };
  const only = (...indexes: number[]) => indexes.map((index) => [jobs[index].id, jobs[index].cells[0].tps]);

  expect(await pointsOf()).toEqual(only(0, 1, 3));
  expect(await pointsOf('--limit', '2')).toEqual(only(1, 3));
  expect(await pointsOf('--label', 'branch=main')).toEqual(only(0, 3));
  expect(await pointsOf('--label', 'commit=aaa111', '--label', 'branch=main')).toEqual(only(0));
  expect((await cli('history', 'nightly')).stdout).toMatch(/aaa111.*bbb222.*ddd444/s);
  expect(await cli('history', 'nightly', '--limit', 'many')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('limit must be a whole number'),
  });
});
