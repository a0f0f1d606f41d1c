import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { planJob } from '../../shared/planning/job-plan.ts';
import { WORKLOADS } from '../../shared/workloads/catalog.ts';
import { ROOT } from '../support/cli.ts';
import { definitionOf } from '../support/simulated-jobs.ts';

it("plans a job with the contributors' example workload", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'dbswarm-workload-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [, source] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/contributing.md'), 'utf8'));
  const file = join(folder, 'page-views.ts');
  writeFileSync(file, source.replaceAll("from '.", `from '${join(ROOT, 'shared/workloads')}/.`));
  WORKLOADS.push((await import(file)).pageViews);
  onTestFinished(() => void WORKLOADS.pop());

  const { cells } = planJob(
    definitionOf({ targets: 'db', workloads: { use: 'page_views', vary: { pages: [10, '2k'] } } }),
  );
  expect(cells.map(({ variant }) => variant.plan.tables[0].rows)).toEqual([10, 2000]);
});
