import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

let address: Promise<{ host: string; port: number }> | undefined;

/** What the doctor's job loads. It answers every request with nothing, and ends with the worker. */
export function ownServer(): NonNullable<typeof address> {
  address ??= (async () => {
    const server = createServer((_, response) => response.end()).unref();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
  })();
  return address;
}
