// A whole page in one string: the shell of both the HTML report and the dashboard.
import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';

export interface Page {
  title: string;
  script: string;
  style: string;
  /** For a reader that runs no scripts, such as a mail preview. */
  fallback: string[];
  /** The script reads it from the element `#data`. */
  data?: unknown;
  callsApi?: boolean;
}

export async function pageHtml({ title, script, style, fallback, data, callsApi }: Page): Promise<string> {
  // Only this one script can run, and nothing can be loaded from anywhere.
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`,
    "style-src 'unsafe-inline'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    ...(callsApi ? ["connect-src 'self'"] : []),
  ];
  // With no "<" in it, no name can close the element.
  const json = JSON.stringify(data ?? null).replaceAll('<', '\\u003c');
  const page = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:,">
<style>${raw(style)}</style>
</head>
<body>
<noscript><h1>${title}</h1>${fallback.map((text) => html`<p>${text}</p>`)}</noscript>
<div id="page"></div>
<script id="data" type="application/json">${raw(json)}</script>
<script>${raw(script)}</script>
</body>
</html>
`;
  return page.toString();
}
