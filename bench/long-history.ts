// How long a history of 2,000 jobs takes to open. The store runs in this process.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { createApp } from '../api/app.ts';
import { aggregate } from '../functions/aggregator/aggregator.ts';
import { Random } from '../functions/worker/values/random.ts';
import { must } from '../shared/base/errors.ts';
import { formatCount } from '../shared/base/text/format.ts';
import type { History } from '../shared/contract/history.ts';
import type { Figures } from '../shared/contract/result.ts';
import { addToHistory } from '../shared/service/history.ts';
import { newJobId } from '../shared/service/submit.ts';
import type { Services } from '../shared/store/store.ts';
import { hostOver } from '../test/support/aws/plain-host.ts';
import { chromiumPath, launchBrowser, openPage } from '../test/support/browser.ts';
import { beginTrial, endTrial, makeSlice } from './made-up-trial.ts';
import { inPairs, printRatio, printSpread, repeatedly } from './pairs.ts';
import type { Rig } from './rig.ts';
import { withStore } from './store-scale.ts';

const OPERATIONS = ['browse', 'search', 'add', 'pay', 'report'];

/** Jobs of two cells with five operations each. Halfway through, all become 15% slower. */
async function storeHistory(services: Services, url: string, name: string, count: number, isCopied = true) {
  const { store } = services;
  const trial = await beginTrial(services, url, 1);
  await endTrial(services, trial, makeSlice());
  await aggregate(trial, store);
  await store.queue.leave(trial.jobId);
  const job = must(await store.jobs.get(trial.jobId), 'the job');
  const definition = await store.jobs.definition(job.id);
  const cell = must((await store.results.cells(job))[0], 'the cell');
  const random = new Random(name);

  for (let index = 0; index < count; index++) {
    const moved = <Part extends Figures>(part: Part): Part => {
      const speed = (index < count / 2 ? 1 : 0.85) * (1 + 0.17 * (random.uniform() - 0.5));
      const latencies = Object.entries(part.latencyMs).map(([key, ms]) => [key, ms && ms / speed]);
      return { ...part, tps: part.tps * speed, latencyMs: Object.fromEntries(latencies) };
    };
    const id = newJobId();
    const cells = [8, 16].map((connections) => ({
      ...moved(cell),
      ...{ id: `${cell.id}${connections}`, connections, operationTrials: [] },
      operations: OPERATIONS.map((operation) => ({
        ...moved(must(cell.operations[0], 'one')),
        name: operation,
      })),
    }));
    for (const one of cells) await store.results.putCell(id, one);
    const labels = { branch: 'main', commit: id.toLowerCase() };
    await store.jobs.create(
      { ...job, id, name, labels, status: 'succeeded', cells: cells.map((one) => one.id) },
      definition,
    );
    if (isCopied) await addToHistory(store, id);
  }
}

/** A locator would look only every half second. */
const UNTIL_DRAWN = `new Promise(function look(done) {
  requestAnimationFrame(() => (document.querySelector('.chart > svg') ? setTimeout(done) : look(done)));
})`;

/** From signing in to the drawn trend of 2,000 jobs, each time in a new page. */
async function openInBrowser({ fetch }: ReturnType<typeof createApp>): Promise<void> {
  if (!chromiumPath()) return console.log('  in the dashboard: skipped, since there is no chromium on PATH');
  const server = serve({ fetch, hostname: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const browser = await launchBrowser();
  try {
    const times = await repeatedly(async () => {
      const { page } = await openPage(browser);
      await page.goto(
        `http://127.0.0.1:${(server.address() as AddressInfo).port}/#/trend?name=long&jobs=2000`,
      );
      await page.getByLabel('API key').fill('bench');
      const beganMs = performance.now();
      await page.keyboard.press('Enter');
      await page.evaluate(UNTIL_DRAWN);
      const seconds = (performance.now() - beganMs) / 1000;
      if ((await page.locator('[aria-label=dot] a').count()) !== 2000)
        throw new Error('The trend lacks jobs.');
      await page.close();
      return seconds;
    });
    printSpread('in the dashboard, until the trend of 2,000 jobs is drawn', times);
  } finally {
    await browser.close();
    server.close();
  }
}

export function longHistory({ url }: Rig): Promise<void> {
  return withStore(async (services) => {
    const app = createApp({ ...hostOver(services), adminKeys: async () => ['bench'] });
    async function open(query: string, jobs: number) {
      const [beganMs, cpuBefore] = [performance.now(), process.cpuUsage()];
      const reply = await app.request(`/history?${query}`, { headers: { Authorization: 'Bearer bench' } });
      const found = (await reply.json()) as History;
      if (found.jobs?.length !== jobs || found.series.some(({ changes }) => changes.length !== 1))
        throw new Error(`The history for ${query} lacks jobs, or does not have the one change.`);
      const { user, system } = process.cpuUsage(cpuBefore);
      return { seconds: (performance.now() - beganMs) / 1000, cpuSeconds: (user + system) / 1e6 };
    }
    await storeHistory(services, url, 'short', 200);
    await storeHistory(services, url, 'long', 2000);
    console.log(`Opening a history of two cells with ${OPERATIONS.length} operations each, in seconds`);
    for (const [what, more] of Object.entries({
      'all 38 series': '',
      'the cells alone': '&operations=false',
    })) {
      const pairs = await inPairs(
        () => open(`name=short&limit=2000${more}`, 200),
        () => open(`name=long&limit=2000${more}`, 2000),
      );
      const sides: [string, string] = ['200 jobs', `${formatCount(2000)} jobs`];
      printRatio(what, sides, pairs, ({ seconds }) => seconds);
      printRatio(`${what}, in CPU time`, sides, pairs, ({ cpuSeconds }) => cpuSeconds);
    }
    await openInBrowser(app);
    await storeHistory(services, url, 'older', 200, false);
    printSpread('once, for 200 jobs that an earlier release stored', [
      (await open('name=older&limit=200', 200)).seconds,
    ]);
  });
}
