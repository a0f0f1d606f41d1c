// The fast path leans on private parts of Node and mysql2. These fail when a new version has moved one.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { run } from '../../cli/local-servers/programs.ts';
import { makeCertificates } from '../support/certificates.ts';
import { cleanEnv, ROOT, useFolder } from '../support/cli.ts';
import { useDatabase } from '../support/database.ts';
import { useHttpServers } from '../support/http-server.ts';
import { describeWith, program } from '../support/needs.ts';

const HIDE_BINDING = 'delete process.binding;';

describeWith(['mariadb', 'openssl', 'node-24'], 'the fast path', () => {
  const folder = useFolder();
  let certificates: Awaited<ReturnType<typeof makeCertificates>>;
  const database = useDatabase('mariadb', async () => {
    certificates = await makeCertificates(folder, program('openssl'));
    return certificates.serverSettings;
  });
  const serve = useHttpServers();

  async function cellsOf(node: string, targets: string[], workload: object, env = {}) {
    const file = join(folder, 'job.json');
    const size = { connections: 2, workers: 1, events: 50, duration: 60, warmup: 0, repeats: 1 };
    writeFileSync(file, JSON.stringify({ workloads: [workload], ...size }));
    const args = ['run', file, '--json', ...targets.flatMap((url) => ['--target', url])];
    const { stdout } = await run(node, [join(ROOT, 'dist/dbswarm.js'), ...args], {
      env: {
        ...cleanEnv(),
        DBSWARM_HOME: join(folder, 'home'),
        NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem'),
        ...env,
      },
    });
    return JSON.parse(stdout).cells;
  }
  async function sqlCells(node: string, env = {}) {
    const targets = [(await database.account()).url, `${(await database.account()).url}?ssl-mode=required`];
    return cellsOf(node, targets, { use: 'sql', with: { query: 'SELECT 1' } }, env);
  }
  const FAST = { events: 50, generator: { slowPaths: [] } };

  for (const [name, node] of [
    ['this Node', process.execPath],
    ['Node 24', program('node-24').path],
  ]) {
    it(`is taken to a database under ${name}, with and without TLS`, async () => {
      expect(await sqlCells(node)).toMatchObject([FAST, FAST]);
    });

    it(`is taken over HTTP and HTTPS under ${name}`, async () => {
      const answer = (_, response) => response.end('ok');
      const { cert, key } = certificates;
      const targets = [(await serve(answer)).url, (await serve(answer, { cert, key })).url];
      expect(await cellsOf(node, targets, { use: 'http' })).toMatchObject([FAST, FAST]);
    });
  }

  it('is missed with a warning on a Node that lacks them', async () => {
    const preload = join(folder, 'hide-binding.cjs');
    writeFileSync(preload, HIDE_BINDING);
    const cells = await sqlCells(process.execPath, { NODE_OPTIONS: `--require ${preload}` });
    const slowPaths = ["replies come through Node's streams", "writes go through Node's streams"];
    expect(cells.map(({ events, generator }) => [events, generator.slowPaths.sort()])).toEqual([
      [50, slowPaths],
      [50, slowPaths.slice(0, 1)],
    ]);
    expect(cells[1].warnings).toContainEqual(expect.objectContaining({ code: 'slow_path' }));
  });
});
