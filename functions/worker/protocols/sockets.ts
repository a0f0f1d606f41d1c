// Shortcuts through Node's sockets. They lean on its private parts, so each can fall back, and that is reported.
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

/** Shared by the thread's connections: each read is framed before the next one happens. */
export const READ_BUFFER = Buffer.alloc(256 * 1024);

export const tlsOf = (socket: Socket): string | null =>
  socket instanceof TLSSocket ? `${socket.getProtocol()} ${socket.getCipher().name}` : null;

/** What does a socket's work, under its stream. */
interface Handle {
  /** Gives 0, or an error's number. */
  writeBuffer?(request: object, bytes: Buffer): number;
  useUserBuffer?(buffer: Uint8Array): void;
  onread?(this: Handle): unknown;
}

interface StreamBinding {
  WriteWrap?: new () => object;
  /** Where a handle tells how its last read and write went. */
  streamBaseState?: Int32Array;
  kReadBytesOrError?: number;
  kLastWriteWasAsync?: number;
}

function streamBinding(): StreamBinding {
  try {
    return (process as unknown as { binding(name: string): StreamBinding }).binding('stream_wrap');
  } catch {
    return {};
  }
}

const { WriteWrap, streamBaseState: state, kReadBytesOrError, kLastWriteWasAsync } = streamBinding();

/** Null once the socket is closed. */
const handleOf = (socket: Socket): Handle | null | undefined =>
  (socket as { _handle?: Handle | null })._handle;

/**
 * Writes straight to a connected socket's handle, which spares a request object and a tick for each write.
 * TLS goes through the stream, since none of its writes is done at once.
 */
export function socketWriter(socket: Socket, slowPaths: Set<string>): (bytes: Buffer) => void {
  const handle = handleOf(socket);
  const throughStream = (bytes: Buffer): void => void socket.write(bytes);
  if (socket instanceof TLSSocket || socket.destroyed) return throughStream;
  if (!handle?.writeBuffer || !WriteWrap || !state || kLastWriteWasAsync === undefined) {
    slowPaths.add("writes go through Node's streams");
    return throughStream;
  }
  const oncomplete = (status: number): void => {
    if (status < 0) socket.destroy();
  };
  const newRequest = () =>
    Object.assign(new WriteWrap(), { handle, oncomplete, buffer: null as Buffer | null });
  let request = newRequest();
  return (bytes) => {
    const status = handle.writeBuffer?.(request, bytes);
    if (status === 0 && state[kLastWriteWasAsync] === 0) return;
    // The kernel did not take it all, so the request is used up. It keeps the bytes from being collected.
    request.buffer = bytes;
    request = newRequest();
    // The stream meets the same error, and reports it.
    if (status !== 0) throughStream(bytes);
  };
}

/**
 * Takes a connected socket's replies from its driver, past the stream, which spares a buffer and an event for
 * each. The bytes may be overwritten once `receive` returns.
 */
export function takeReplies(
  socket: Socket,
  slowPaths: Set<string>,
  receive: (bytes: Buffer, length: number) => void,
): void {
  socket.removeAllListeners('data').on('data', (bytes: Buffer) => {
    slowPaths.add("replies come through Node's streams");
    receive(bytes, bytes.length);
  });
  const handle = handleOf(socket);
  const usual = handle?.onread;
  if (!handle?.useUserBuffer || !usual || !state || kReadBytesOrError === undefined) return;
  handle.useUserBuffer(READ_BUFFER);
  handle.onread = (): void => {
    const length = state[kReadBytesOrError] as number;
    if (length > 0) receive(READ_BUFFER, length);
    // The end, or an error.
    else usual.call(handle);
  };
}
