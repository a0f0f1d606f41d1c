import { isIP, type OnReadOpts, type Socket, connect as tcpConnect } from 'node:net';
import type { SecureContext } from 'node:tls';
import { checkServerIdentity, createSecureContext, TLSSocket, connect as tlsConnect } from 'node:tls';
import type { Address, HttpTarget, ServerInfo } from '../../../../shared/contract/targets/target.ts';
import { explainNetworkError } from '../network-errors.ts';
import { READ_BUFFER, tlsOf } from '../sockets.ts';

const CONNECT_TIMEOUT_MS = 15_000;

const contexts = new WeakMap<HttpTarget, SecureContext>();

/** It can be written to at once. `connected` says when it is really there. */
export function openSocket(
  target: HttpTarget,
  { host, port }: Address,
  onBytes: (bytes: Buffer, length: number) => void,
): Socket {
  const onread: OnReadOpts = {
    buffer: READ_BUFFER,
    callback(length) {
      onBytes(READ_BUFFER, length);
      return true;
    },
  };
  const { mode, ca } = target.tls;
  if (mode === 'disabled') return tcpConnect({ host, port, onread, noDelay: true });
  if (!contexts.has(target)) contexts.set(target, createSecureContext({ ca }));
  // Shards answer for the name in the target's URL.
  const options = {
    host,
    port,
    onread,
    secureContext: contexts.get(target),
    servername: isIP(target.host) ? undefined : target.host,
    ALPNProtocols: ['http/1.1'],
    rejectUnauthorized: mode !== 'required',
  };
  const socket = tlsConnect({
    ...options,
    checkServerIdentity: (_, certificate) =>
      mode === 'verify-identity' ? checkServerIdentity(target.host, certificate) : undefined,
  });
  return socket.setNoDelay(true);
}

export const readyEvent = (socket: Socket): string =>
  socket instanceof TLSSocket ? 'secureConnect' : 'connect';

/** Settles when the socket is connected, or throws a sentence that names the cause. */
export function connected(socket: Socket, target: HttpTarget, address: Address): Promise<void> {
  const timer = setTimeout(
    () => socket.destroy(Object.assign(new Error('no answer'), { code: 'ETIMEDOUT' })),
    CONNECT_TIMEOUT_MS,
  );
  return new Promise<void>((resolve, reject) => {
    socket.once(readyEvent(socket), resolve);
    socket.on('error', (error) => reject(explainNetworkError(error, { ...target, ...address })));
    socket.once('close', () => reject(explainNetworkError({ message: '' }, { ...target, ...address })));
  }).finally(() => clearTimeout(timer));
}

/** Connects to every server of the target, and sends nothing. The TCP handshake gives the round trip. */
export async function probe(target: HttpTarget): Promise<ServerInfo> {
  const info: ServerInfo = { version: null, tls: null, roundTripMs: null };
  for (const address of [target, target, target, ...target.shards]) {
    let sentMs = performance.now();
    const socket = openSocket(target, address, () => {});
    socket.once('lookup', () => (sentMs = performance.now()));
    socket.once('connect', () => {
      info.roundTripMs = Math.min(
        info.roundTripMs ?? Infinity,
        Math.round((performance.now() - sentMs) * 1000) / 1000,
      );
    });
    await connected(socket, target, address);
    info.tls = tlsOf(socket);
    socket.destroy();
  }
  return info;
}
