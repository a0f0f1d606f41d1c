import type { OnReadOpts, Socket } from 'node:net';

interface Inner {
  _handle?: { useUserBuffer?(buffer: Uint8Array): void };
  [field: symbol]: unknown;
}

/**
 * Gives a TLS socket `onread`, which Node offers only where TLS starts with the connection. It spares a
 * buffer and a stream event for each reply. On a Node with other internals it does nothing, and 'data' goes on.
 */
export function addOnread(socket: Socket, { buffer, callback }: OnReadOpts & { buffer: Uint8Array }): void {
  const inner = socket as unknown as Inner;
  const [bufferField, callbackField] = ['kBuffer', 'kBufferCb'].map((name) =>
    Object.getOwnPropertySymbols(socket).find(({ description }) => description === name),
  );
  if (!bufferField || !callbackField || !inner._handle?.useUserBuffer) return;
  inner[bufferField] = buffer;
  inner[callbackField] = callback;
  inner._handle.useUserBuffer(buffer);
}
