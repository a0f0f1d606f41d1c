import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';

/** Gives a function that starts real HTTP servers, which record what they are sent and end with the suite. */
export function useHttpServers() {
  const servers = [];
  afterAll(() => {
    for (const server of servers) server.close().closeAllConnections();
  });
  return async (answer, tls?: { cert: string; key: string }) => {
    const requests = [];
    const listener = async (request, response) => {
      const { method, url, headers, socket } = request;
      requests.push({
        method,
        url,
        headers,
        port: socket.remotePort,
        body: await text(request).catch(() => ''),
      });
      answer(request, response);
    };
    const server = tls ? createTlsServer(tls, listener) : createServer(listener);
    // Tests count connections, so a pause of the machine must not end one.
    server.keepAliveTimeout = 0;

    servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address();
    return { url: `http${tls ? 's' : ''}://127.0.0.1:${port}`, port, requests };
  };
}
