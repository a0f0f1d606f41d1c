import { once } from 'node:events';
import { createServer, type IncomingMessage, request as send } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Reply {
  status: number;
  headers?: object;
  body?: string | Buffer;
}

/** A loopback server on a free port, whose handler sees whole bodies. */
export async function listen(answer: (request: IncomingMessage, body: Buffer) => Promise<Reply>) {
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, async (request, response) => {
    const reply = await buffer(request)
      .then((body) => answer(request, body))
      .catch((error): Reply => ({ status: 500, body: JSON.stringify({ message: String(error) }) }));
    response.writeHead(reply.status, { ...reply.headers }).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export async function forward(url: string, request: IncomingMessage, body: Buffer): Promise<Reply> {
  const headers = { ...request.headers, 'content-length': body.length };
  const outgoing = send(url + request.url, { method: request.method, headers, agent: false }).end(body);
  const [response] = await once(outgoing, 'response');
  const { connection: _hop, ...kept } = response.headers;
  return { status: response.statusCode, headers: kept, body: await buffer(response) };
}
