import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A TCP proxy on loopback, to a server on loopback, that misbehaves on request. */
export async function startFaultProxy(targetPort: number) {
  const sockets = new Set<Socket>();
  const silenced = new WeakSet<Socket>();
  const faults = {
    /** Passes nothing on, a close included, as a dead network would. */
    isSilent: false,
    /** Where new connections go. */
    targetPort,
    /** Gives what to pass on for bytes from one side. With `cut`, the connection ends after them. */
    meddle: (bytes: Buffer, _isReply: boolean, _link: object): { bytes: Buffer; cut?: boolean } => ({
      bytes,
    }),
  };

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const upstream = connect({ host: '127.0.0.1', port: faults.targetPort, noDelay: true });
    const link = {};
    let isCut = false;
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(from);
      const hangUp = () => faults.isSilent || silenced.has(from) || to.end(() => to.destroy());
      from
        .on('error', () => {})
        .on('end', hangUp)
        .on('close', () => sockets.delete(from) && hangUp());
      from.on('data', (received) => {
        if (faults.isSilent || silenced.has(from) || isCut) return;
        const { bytes, cut } = faults.meddle(received, from === upstream, link);
        to.write(bytes);
        if (!cut) return;
        isCut = true;
        hangUp();
        from.destroy();
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  const cutAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    faults,
    port,
    cutAll,
    /** Those that are open now stay silent for good. Gives their number. */
    silenceOpen() {
      for (const socket of sockets) silenced.add(socket);
      return sockets.size / 2;
    },
    /** The same URL, through the proxy. */
    reroute: (url: string) => url.replace(`:${targetPort}/`, `:${port}/`),
    close() {
      server.close();
      cutAll();
    },
  };
}
