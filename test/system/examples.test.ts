import { spawn } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { freePort } from '../../cli/local-servers/throwaway-server.ts';
import { ROOT, useFolder } from '../support/cli.ts';
import { useDatabase } from '../support/database.ts';
import { useHttpServers } from '../support/http-server.ts';
import { describeWith, program } from '../support/needs.ts';
import { useService } from '../support/service.ts';

const EXAMPLES = join(ROOT, 'examples');
const STUDIES = readdirSync(EXAMPLES)
  .filter((name) => name.endsWith('.yaml'))
  .map((name) => name.replace('.yaml', ''));
const SMALL = { tableSize: 500, orders: 1000, tables: 2 };

describeWith(['mariadb', 'haproxy'], 'the examples', () => {
  const database = useDatabase('mariadb');
  const second = useDatabase('mariadb');
  const api = useService();
  const startHttp = useHttpServers();
  const folder = useFolder();
  let haproxy: ReturnType<typeof spawn>;
  let proxyPort: number;

  beforeAll(async () => {
    proxyPort = await freePort();
    const lines = [
      'defaults',
      'mode tcp',
      'timeout connect 30s',
      'timeout client 5m',
      'timeout server 5m',
      'listen db',
    ];
    writeFileSync(
      join(folder, 'haproxy.cfg'),
      `${[...lines, `bind 127.0.0.1:${proxyPort}`, `server db 127.0.0.1:${database.port}`].join('\n')}\n`,
    );
    const { path, env } = program('haproxy');
    haproxy = spawn(path, ['-db', '-f', join(folder, 'haproxy.cfg')], {
      env: { ...process.env, ...env },
      stdio: 'ignore',
    });
  });
  afterAll(() => void haproxy.kill());

  async function register(study: string, targets: string[]) {
    if (study === 'http-ladder') {
      const { url } = await startHttp((request, response) =>
        setTimeout(() => response.end('ok'), Number(request.url.split('/')[2])),
      );
      for (const name of targets) await api.ok('PUT', `/targets/${name}`, { url });
      return undefined;
    }
    const account = await database.account();
    for (const name of targets) {
      const url = name.startsWith('proxy')
        ? account.url.replace(`:${database.port}/`, `:${proxyPort}/`)
        : account.url;
      const shard = name === 'two-hosts' ? await second.account() : undefined;
      await api.ok('PUT', `/targets/${name}`, { url, shards: shard?.url });
    }
    return account;
  }

  it('has the twelve studies', () => expect(STUDIES).toHaveLength(12));

  it('shows the job file of the walk-through as it is', () =>
    expect(readFileSync(join(ROOT, 'docs/getting-started.md'), 'utf8')).toContain(
      readFileSync(join(EXAMPLES, 'before-and-after.yaml'), 'utf8').replace(/^#.*/, '```yaml'),
    ));

  it.each(STUDIES)('admits %s at its full size, and runs it scaled down', async (study) => {
    const job = parse(readFileSync(join(EXAMPLES, `${study}.yaml`), 'utf8'));
    await register(study, job.targets);
    const full = await api.ok('POST', '/jobs?dryRun=true', job);

    const shrink = (options = {}) =>
      Object.fromEntries(Object.entries(options).map(([name, value]) => [name, SMALL[name] ?? value]));
    const targets = job.targets.slice(0, ['orders', 'http-ladder'].includes(study) ? 1 : 2);
    const workloads = job.workloads.map((entry) => ({ ...entry, with: shrink(entry.with) }));
    const { cells } = await api.measure({
      ...job,
      targets,
      workloads,
      connections: 2,
      repeats: 1,
      maxRepeats: 1,
      events: 20,
      duration: 60,
      warmup: 0,
      cooldown: 0,
    });

    expect(cells).toHaveLength(
      (full.cells.length / job.targets.length / full.spec.connections.length) * targets.length,
    );
    for (const cell of cells) expect(cell, cell.workload).toMatchObject({ events: 20, errors: { total: 0 } });
    if (['orders', 'key-types', 'contention'].includes(study))
      expect(cells.reduce((sum, cell) => sum + cell.emptyReads, 0)).toBeLessThan(3);
    if (study === 'http-ladder') expect(cells.at(-1).latencyMs.min).toBeGreaterThan(98);
    if (study === 'sharding') {
      const [{ n }] = await second.sql(
        `SELECT ${[1, 2, 3, 4].map((table) => `(SELECT COUNT(*) FROM db1.contention_orders${table})`).join(' + ')} AS n`,
      );
      expect(n).toBe(10);
    }
  });
});
