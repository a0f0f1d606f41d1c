import { writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

/**
 * Writes straight to a connected socket's descriptor, which spares a request object and a tick for each
 * write. TLS, Windows, and whatever the kernel does not take at once go through the stream.
 */
export function socketWriter(socket: Socket): (bytes: Buffer) => void {
  const { fd = -1 } = (socket as { _handle?: { fd?: number } })._handle ?? {};
  if (fd < 0 || socket instanceof TLSSocket) return (bytes) => void socket.write(bytes);
  return (bytes) => {
    let written = 0;
    try {
      // Once the socket is closed, its number may belong to another.
      if (!socket.destroyed && socket.writableLength === 0) written = writeSync(fd, bytes, 0, bytes.length);
    } catch {
      // The stream meets the same error, and reports it.
    }
    if (written < bytes.length) socket.write(bytes.subarray(written));
  };
}
