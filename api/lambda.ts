import { Hono } from 'hono';
import { handle } from 'hono/aws-lambda';
import { compress } from 'hono/compress';
import { createApp } from './app.ts';
import { awsHost } from './aws-host.ts';

const app = createApp(awsHost());

// Lambda's reply is limited to 6 MB, which the result of a large job passes unless it is compressed.
export const handler = handle(new Hono().use(compress()).all('*', ({ req }) => app.fetch(req.raw)));
