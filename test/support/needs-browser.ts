import type { Browser, BrowserContextOptions } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, it } from 'vitest';
import { chromiumPath, launchBrowser, openPage } from './browser.ts';

type Open = (options?: BrowserContextOptions) => ReturnType<typeof openPage>;

/** A suite with one Chromium. Without it the suite is skipped loudly, and with CI=true it fails. */
export function describeInBrowser(title: string, suite: (open: Open) => void) {
  if (!chromiumPath()) {
    const problem = `"${title}" needs chromium or google-chrome on PATH.`;
    process.stderr.write(`\n*** SKIPPED: ${problem} ***\n\n`);
    return it(title, (test) => {
      if (process.env.CI === 'true') throw new Error(problem);
      test.skip(problem);
    });
  }
  return describe(title, () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await launchBrowser();
    });
    afterEach(async () => {
      for (const context of browser.contexts()) await context.close();
    });
    afterAll(() => browser?.close());
    suite((options) => openPage(browser, options));
  });
}
