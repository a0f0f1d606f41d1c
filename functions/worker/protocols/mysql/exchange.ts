import { type Link, streamOf } from './connect.ts';
import type { DriverError } from './explain.ts';
import { ReplyFramer } from './reply-framer.ts';
import { packetsIn } from './request-writer.ts';

/** Sends an encoded request on a connection that mysql2 has left idle, and hands it back after the reply. */
export function exchange(link: Link, request: Buffer, done: (error: DriverError | null) => void): void {
  const stream = streamOf(link);
  const theirs = stream.listeners('data') as ((bytes: Buffer) => void)[];
  const finish = (error: DriverError | null): void => {
    stream.removeAllListeners('data');
    for (const listener of theirs) stream.on('data', listener);
    done(error);
  };
  const framer = new ReplyFramer({
    replied: () => finish(null),
    errored: (errno, message) => finish({ errno, message }),
    garbled(problem) {
      stream.destroy();
      finish({ message: problem });
    },
  });
  framer.expect(packetsIn(request));
  stream.removeAllListeners('data').on('data', (bytes: Buffer) => framer.feed(bytes, bytes.length));
  stream.write(request);
}
