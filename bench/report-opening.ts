// How large the HTML report of a 72-cell job is, and how long Chromium takes to show it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatCount, formatFigure } from '../shared/base/text/format.ts';
import { htmlReport } from '../shared/reports/html/html-report.ts';
import { chromiumPath, drawn, launchBrowser, openPage } from '../test/support/browser.ts';
import { generateJob, JOB_OF_72 } from '../test/support/generated-jobs.ts';
import { median, PAIRS } from './pairs.ts';

/** Notes, by the page's own clock, when the first chart and the latest were put in. */
const STOPWATCH = `new MutationObserver((changes) => {
  if (!changes.some(({ target }) => target.className === 'chart')) return;
  window.drawnAt = [window.drawnAt?.[0] ?? performance.now(), performance.now()];
}).observe(document, { childList: true, subtree: true })`;

export async function reportOpening(): Promise<void> {
  if (!chromiumPath()) return console.log('Opening a report: skipped, since there is no chromium on PATH');
  const { job, loadSeries } = generateJob(JOB_OF_72);
  const html = await htmlReport(job, loadSeries);
  const folder = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  const path = join(folder, 'report.html');
  writeFileSync(path, html);
  const browser = await launchBrowser();
  try {
    const runs: [number, number][] = [];
    while (runs.length < PAIRS) {
      const { page } = await openPage(browser, { offline: true });
      await page.addInitScript(STOPWATCH);
      await page.goto(pathToFileURL(path).href);
      await drawn(page);
      runs.push(await page.evaluate('window.drawnAt'));
      await page.close();
    }
    console.log(
      `HTML report of 72 cells, ${formatFigure(Buffer.byteLength(html) / 1e6)} MB, opened ${PAIRS} times`,
    );
    for (const [index, what] of ['text, tables and first chart', 'last chart'].entries()) {
      const times = runs.map((run) => run[index] ?? Number.NaN);
      console.log(
        `  ${what}, ms: median ${formatCount(median(times))}, worst ${formatCount(Math.max(...times))}`,
      );
    }
  } finally {
    await browser.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
