// The dashboard is one page that holds no data, so it needs no key. It calls the public API like any client.
import type { Context } from 'hono';
import { pageHtml } from '../../shared/reports/html/page.ts';

export async function dashboardPage(context: Context): Promise<Response> {
  // Loaded on demand, so that a host that only serves the CLI never parses it.
  const { script, style } = await import('./bundle.js');
  const fallback = ['The dashboard needs JavaScript. /openapi.json describes the API.'];
  const page = await pageHtml({ title: 'dbswarm', script, style, fallback, callsApi: true });
  return context.html(page, 200, { 'Cache-Control': 'no-cache' });
}
