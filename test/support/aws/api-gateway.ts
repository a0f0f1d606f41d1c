import type { IncomingMessage } from 'node:http';
import type { Invocation } from './functions.ts';
import type { Reply } from './http.ts';

/** An HTTP API's default route: version 2.0 of the proxy event, and back. */
export async function throughGateway(
  request: IncomingMessage,
  body: Buffer,
  invoke: (event: object) => Invocation,
): Promise<Reply> {
  const [rawPath, rawQueryString = ''] = request.url.split(/\?(.*)/s);
  const { payload, failed } = await invoke({
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    headers: request.headers,
    requestContext: { domainName: request.headers.host, http: { method: request.method, path: rawPath } },
    ...(body.length > 0 && { body: body.toString('base64'), isBase64Encoded: true }),
  }).result;
  if (failed) return { status: 500, body: '{"message":"Internal Server Error"}' };
  const { statusCode: status, headers, isBase64Encoded } = payload;
  return { status, headers, body: Buffer.from(payload.body, isBase64Encoded ? 'base64' : 'utf8') };
}
