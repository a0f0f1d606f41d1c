// Reading a large slow log, and running what a large capture gives.

import { once } from 'node:events';
import { createWriteStream, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../functions/worker/values/random.ts';
import { formatCount, formatFigure } from '../shared/base/text/format.ts';
import { type Client, cpuSeconds, memoryOf, memoryOfLargestChild, startClient } from './processes.ts';
import { cellOf, peer, type Rig } from './rig.ts';
import { loadBegun } from './steady-state.ts';

const LOG_MB = Number(process.env.LOG_MB ?? 1000);

async function inFolder(use: (folder: string) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  await use(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}

/** Made up, in MySQL 8's format: 500 fingerprints, of which a few are most of the traffic. */
async function writeLog(path: string): Promise<void> {
  const random = new Random('log');
  const below = (bound: number): number => random.uint32() % bound;
  const list = (most: number, item: () => unknown): string =>
    Array.from({ length: 1 + below(most) }, item).join(', ');
  const shapes: ((table: string) => string[])[] = [
    (table) => [
      `SELECT \`id\`, \`name\`, \`total\`, \`created_at\` FROM \`${table}\` WHERE \`id\` = ${below(1e7)} LIMIT 1`,
    ],
    (table) => [
      `/* page */ SELECT o.id, c.name\nFROM ${table} o JOIN customers c ON c.id = o.customer_id\nWHERE c.email = 'user${below(1e6)}@example.com' AND o.state = 'open' ORDER BY o.id DESC LIMIT 20`,
    ],
    (table) => [`SELECT id, price FROM ${table} WHERE id IN (${list(20, () => below(1e6))})`],
    (table) => [
      'BEGIN',
      `UPDATE ${table} SET total = total + ${below(100)} WHERE id = ${below(1e7)}`,
      `INSERT INTO ${table} (parent, note) VALUES ${list(4, () => `(${below(1e7)}, 'note ${below(1e9)}')`)}`,
      'COMMIT',
    ],
  ];
  const file = createWriteStream(path);
  for (let bytes = 0; bytes < 1e6 * LOG_MB; ) {
    const rank = Math.floor(100 * random.uniform() ** 3);
    const table = `orders_${String.fromCharCode(97 + (rank % 10), 97 + Math.floor(rank / 10))}`;
    const head = `# Time: 2026-01-01T00:00:00.000000Z\n# User@Host: app[app] @  [10.0.0.1]  Id: ${below(200)}\n# Query_time: 0.000${100 + below(900)}  Lock_time: 0.000002 Rows_sent: 1  Rows_examined: ${below(99)}\nSET timestamp=1767225600;\n`;
    const text = (shapes[below(10) ? below(3) : 3]?.(table) ?? []).map((sql) => `${head}${sql};\n`).join('');
    bytes += text.length;
    if (!file.write(text)) await once(file, 'drain');
  }
  await once(file.end(), 'close');
}

async function watched({
  child,
  done,
}: Client): Promise<{ seconds: number; peakMb: number; output: string }> {
  const used = { seconds: 0, peakMb: 0 };
  for (; child.exitCode === null; await sleep(200)) {
    used.seconds = Math.max(used.seconds, cpuSeconds([child.pid]));
    used.peakMb = memoryOf(child.pid).peakMb || used.peakMb;
  }
  return { ...used, output: await done };
}

export const readingLog = (rig: Rig): Promise<void> =>
  inFolder(async (folder) => {
    const path = join(folder, 'slow.log');
    await writeLog(path);
    console.log(`A slow log of ${formatCount(statSync(path).size / 1e6)} MB, read once by each`);
    const ours = await watched(
      rig.dbswarm(['capture', path, '--writes', '--json', '--out', join(folder, 'job.yaml')], false),
    );
    const print = (
      tool: string,
      { seconds, peakMb }: typeof ours,
      statements: number,
      fingerprints: number,
    ): void =>
      console.log(
        `  ${tool}: ${formatFigure(seconds)} s of CPU, ${formatCount(peakMb)} MB at most, ${formatCount(statements)} statements, ${fingerprints} fingerprints`,
      );
    const { statements, fingerprints } = JSON.parse(ours.output);
    print('dbswarm capture', ours, statements, fingerprints);
    const theirs = await watched(
      startClient(
        await peer('pt-query-digest'),
        ['--no-version-check', '--progress=time,9999', '--output=json', path],
        false,
      ),
    );
    const { global } = JSON.parse(theirs.output);
    print('pt-query-digest', theirs, global.query_count, global.unique_query_count);
    console.log(`  dbswarm's speed over pt-query-digest's: ${formatFigure(theirs.seconds / ours.seconds)}`);
  });

/** The same statement, however many operations and values there are. */
export const largeWorkload = (rig: Rig): Promise<void> =>
  inFolder(async (folder) => {
    await rig.loadData();
    console.log('A point select as many operations, each with 50 kB of values, once each');
    for (const count of [10, 100, 1000]) {
      const operations: Record<string, object> = {};
      for (let index = 0; index < count; index++) {
        const rows = Array.from(
          { length: 2000 },
          (_, row) =>
            `${1 + ((index * 7919 + row * 37) % 100_000)},'${String(index * 1e9 + row).padStart(16, 'x')}'`,
        );
        writeFileSync(join(folder, `${index}.csv`), `id,pad\n${rows.join('\n')}\n`);
        operations[`op${index}`] = {
          values: `${index}.csv`,
          steps: ['SELECT c FROM sbtest1 WHERE id = :id AND pad <> :pad'],
        };
      }
      const job = {
        dataset: 'existing',
        duration: '10s',
        warmup: '2s',
        workloads: [{ use: 'sql', with: { operations } }],
      };
      writeFileSync(join(folder, 'job.json'), JSON.stringify(job));
      const beganMs = performance.now();
      const running = rig.dbswarm([
        'run',
        join(folder, 'job.json'),
        `--target=plain=${rig.url}?ssl-mode=disabled`,
        '--json',
      ]);
      await loadBegun(() => rig.status('Com_select'), running);
      await sleep(9000);
      const { peakMb } = memoryOfLargestChild(rig.servicePid);
      const { tps, events, generator } = cellOf(await running.done);
      const overhead = (performance.now() - beganMs) / 1000 - 12;
      console.log(
        `  ${formatCount(count)}: ${formatCount(tps)} tps, ${formatFigure((1e6 * (generator.cpuSeconds ?? Number.NaN)) / events)} µs of CPU a query, ${formatFigure(overhead)} s beside the trial, a worker of ${formatCount(peakMb)} MB at most`,
      );
    }
  });
