import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { onPath } from '../../cli/local-servers/programs.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

export const chromiumPath = (): string | undefined => NAMES.map(onPath).find(Boolean)?.path;

export const launchBrowser = (): Promise<Browser> =>
  chromium.launch({ executablePath: chromiumPath(), args: ['--disable-gpu', '--disable-quic'] });

/** A page in a context of its own, with what it logged as errors and what it asked for. */
export async function openPage(browser: Browser, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const [errors, requests]: [string[], string[]] = [[], []];
  page.setDefaultTimeout(60_000);
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('request', (request) => requests.push(request.url()));
  return { page, errors, requests };
}

/** Waits until there is a chart, and nothing is still being loaded or drawn. */
export const drawn = (page: Page) =>
  page.locator('body:has(.chart > svg):not(:has([aria-busy=true]))').waitFor();
