import { gzipSync } from 'node:zlib';
import type { APIGatewayProxyEventV2, Context, APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import { handleLambdaEvent } from 'srvx/aws-lambda';
import { createApp } from './app.ts';
import { awsHost } from './aws-host.ts';

const app = createApp(awsHost());

const TAKES_GZIP = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i;

/**
 * Lambda's reply is limited to 6 MB, which the result of a large job passes unless it is compressed. That
 * comes after srvx, which reads any JSON or text as UTF-8, and so would garble a compressed reply.
 */
export async function handler(event: APIGatewayProxyEventV2, context: Context): Promise<Reply> {
  const reply = (await handleLambdaEvent((request) => app.fetch(request), event, context)) as Reply;
  if (!reply.body || !TAKES_GZIP.test(event.headers['accept-encoding'] ?? '')) return reply;
  const bytes = Buffer.from(reply.body, reply.isBase64Encoded ? 'base64' : 'utf8');
  const headers = { ...reply.headers, 'content-encoding': 'gzip', vary: 'Accept-Encoding' };
  return { ...reply, headers, body: gzipSync(bytes).toString('base64'), isBase64Encoded: true };
}
