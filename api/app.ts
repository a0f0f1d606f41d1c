import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { DbswarmError } from '../shared/errors.ts';
import { decodeText, parseDocument } from '../shared/input/document.ts';
import { closed } from '../shared/input/fields.ts';
import { validate } from '../shared/input/validate.ts';
import { LIMITS } from '../shared/limits.ts';
import { log, stackOf } from '../shared/log.ts';
import { excerpt, formatCount } from '../shared/text/format.ts';
import { VERSION } from '../shared/version.ts';
import { authorize } from './auth.ts';
import type { Host } from './host.ts';
import { openApiDocument } from './openapi.ts';
import { problemResponse } from './problem.ts';
import type { Route } from './route.ts';
import { channelRoutes } from './routes/channels.ts';
import { jobRoutes } from './routes/jobs.ts';
import { keyRoutes } from './routes/keys.ts';
import { targetRoutes } from './routes/targets.ts';
import { workloadRoutes } from './routes/workloads.ts';

export const ROUTES: Route[] = [
  ...jobRoutes,
  ...targetRoutes,
  ...channelRoutes,
  ...keyRoutes,
  ...workloadRoutes,
];

function queryOf(context: Context, { query = closed({}) }: Route): Record<string, unknown> {
  const given = Object.entries(context.req.queries()).map(([name, values]) => [
    name,
    values.length > 1 ? values : values[0],
  ]);
  return validate(query, Object.fromEntries(given), 'The query');
}

const limitBody = bodyLimit({
  maxSize: LIMITS.bodyBytes,
  onError: () => {
    throw new DbswarmError(
      'too_large',
      'body_too_large',
      `The body is over the limit of ${formatCount(LIMITS.bodyBytes)} bytes.`,
    );
  },
});

export function createApp(host: Host): Hono {
  const app = new Hono();
  app.use(secureHeaders({ strictTransportSecurity: false }));
  app.get('/health', (context) => context.json({ status: 'ok', version: VERSION }));
  app.get('/openapi.json', (context) => context.json(openApiDocument(ROUTES)));

  for (const route of ROUTES) {
    app.on(
      route.method,
      route.path,
      (context, next) => authorize(host, context.req.header('Authorization'), route.role).then(next),
      limitBody,
      (context) =>
        route.handle({
          context,
          host,
          query: queryOf(context, route),
          param: (name) => context.req.param(name) ?? '',
          body: async () =>
            parseDocument(decodeText(new Uint8Array(await context.req.arrayBuffer()), 'The body'), 'The body')
              .value,
        }),
    );
  }

  app.notFound(({ req }) => {
    const message = `There is no route ${req.method} ${excerpt(req.path)}. /openapi.json lists them.`;
    return problemResponse(new DbswarmError('not_found', 'no_route', message));
  });
  app.onError((error, { req }) => {
    if (error instanceof DbswarmError) return problemResponse(error);
    log('error', 'request failed', { method: req.method, path: req.path, stack: stackOf(error) });
    return problemResponse(
      new DbswarmError('failed', 'internal_error', "The request failed. The service's log has the cause."),
      500,
    );
  });
  return app;
}
