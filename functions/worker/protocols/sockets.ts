// Shortcuts through Node's sockets. They lean on its private parts, so each can fall back, and that is reported.
import { writeSync } from 'node:fs';
import type { OnReadOpts, Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

/** Shared by the thread's connections: each read is framed before the next one happens. */
export const READ_BUFFER = Buffer.alloc(256 * 1024);

export const tlsOf = (socket: Socket): string | null =>
  socket instanceof TLSSocket ? `${socket.getProtocol()} ${socket.getCipher().name}` : null;

interface Inner {
  /** Null once the socket is closed. */
  _handle?: { fd?: number; useUserBuffer?(buffer: Uint8Array): void } | null;
  [field: symbol]: unknown;
}

/**
 * Writes straight to a connected socket's descriptor, which spares a request object and a tick for each
 * write. TLS, Windows, and whatever the kernel does not take at once go through the stream.
 */
export function socketWriter(socket: Socket, slowPaths: Set<string>): (bytes: Buffer) => void {
  const inner = socket as unknown as Inner;
  const fd = socket instanceof TLSSocket ? -1 : (inner._handle?.fd ?? -1);
  const isExpected = !(socket instanceof TLSSocket || socket.destroyed || process.platform === 'win32');
  if (fd < 0 && isExpected) slowPaths.add("writes go through Node's streams");
  if (fd < 0) return (bytes) => void socket.write(bytes);
  // The stream's own `destroyed` and `writableLength` say the same, at a cost that shows.
  let queued = 0;
  const onWritten = (): void => void queued--;
  return (bytes) => {
    let written = 0;
    try {
      // Once the socket is closed, its number may belong to another.
      if (inner._handle && queued === 0) written = writeSync(fd, bytes, 0, bytes.length);
    } catch {
      // The stream meets the same error, and reports it.
    }
    if (written === bytes.length) return;
    queued++;
    socket.write(bytes.subarray(written), onWritten);
  };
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
