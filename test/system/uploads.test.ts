// Real values on one machine: who can read them, and what is left once they are deleted.
import { chmodSync, cpSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, startCli, useFolder } from '../support/cli.ts';
import { startService } from '../support/service.ts';
import { bytesOnDisk, storedItems } from '../support/uploads.ts';

const folder = useFolder();

it('leaves nothing in an existing home that others can read, and nothing of what was deleted', async () => {
  const home = join(folder, 'home');
  const everything = () =>
    readdirSync(home, { recursive: true, encoding: 'utf8' }).map((path) => join(home, path));
  cpSync(join(ROOT, 'test/fixtures/store-v1-replay/home'), home, { recursive: true });
  const definitions = (await storedItems(home)).filter(({ sk }) => sk.S.startsWith('definition#'));
  writeFileSync(join(home, 'host.log'), '');
  for (const path of [home, ...everything()]) chmodSync(path, statSync(path).isDirectory() ? 0o755 : 0o644);

  const service = await startService(home);
  await service.ok('POST', '/uploads', { files: { 'ids.csv': 'id\n1\n' } });
  await service.stop();
  expect([home, ...everything()].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  const isOnDisk = () => new Set(definitions.map(({ body }) => bytesOnDisk(home, body.B)));
  expect(isOnDisk()).toEqual(new Set([true]));

  const again = await startService(home);
  const cli = (line: string) => startCli(line.split(' '), { DBSWARM_HOME: home }).done;
  for (const { name } of (await again.ok('GET', '/schedules')).items)
    await again.ok('DELETE', `/schedules/${name}`);
  await expect
    .poll(async () => (await cli('prune --older-than 1s')).code === 0 && readdirSync(join(home, 'uploads')))
    .toEqual([]);
  await again.stop();
  expect(isOnDisk()).toEqual(new Set([false]));
});
