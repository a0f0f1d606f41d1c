import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BrowserContextOptions, Page } from 'playwright-core';
import type { openPage } from './browser.ts';
import { ROOT } from './cli.ts';
import { useService } from './service.ts';

const LOG = readFileSync(join(ROOT, 'test/fixtures/logs/sysbench-1.0.txt'), 'utf8');

export const PHONE = { viewport: { width: 375, height: 667 } };

export async function signIn(page: Page, key: string) {
  await page.getByLabel('API key').fill(key);
  await page.keyboard.press('Enter');
}

/** Replaces all that an editor holds, as a paste does. */
export async function paste(page: Page, label: string, text: string) {
  await page.getByLabel(label, { exact: true }).focus();
  await page.keyboard.press('ControlOrMeta+A');
  await page.keyboard.insertText(text);
}

export const textIn = async (page: Page, label: string): Promise<string> =>
  (await page.getByLabel(label, { exact: true }).locator('.cm-line').allTextContents()).join('\n');

/** A service for a suite, and ways to fill it and to look at it. */
export function useDashboard(open: (options?: BrowserContextOptions) => ReturnType<typeof openPage>) {
  const service = useService();
  return {
    service,
    /** `prepare` runs before the first request. Every question is answered with yes. */
    async visit(
      hash: string,
      {
        key,
        prepare,
        ...options
      }: BrowserContextOptions & { key?: string; prepare?(page: Page): unknown } = {},
    ) {
      const opened = await open(options);
      opened.page.on('dialog', (dialog) => dialog.accept());
      await prepare?.(opened.page);
      await opened.page.goto(`${service.url}/${hash}`);
      await signIn(opened.page, key ?? service.key);
      return opened;
    },
    /** A stored job, without a trial. `speed` scales its throughput. */
    importLog(name: string, labels = {}, speed = 1) {
      const text = LOG.replace(
        /(transactions: +|total number of events: +)(\d+)(?: +\(([\d.]+))?/g,
        (_, head, count, rate) =>
          `${head}${Math.round(count * speed)}${rate ? ` (${(rate * speed).toFixed(2)}` : ''}`,
      );
      return service.ok('POST', '/imports', { name, labels, files: [{ name: 'db', text }] });
    },
  };
}
