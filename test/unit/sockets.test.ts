import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { proveFastPath, socketWriter, takeReplies } from '../../functions/worker/protocols/sockets.ts';

async function open() {
  await proveFastPath();
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const socket = connect(server.address().port, '127.0.0.1').on('error', () => {});
  const [[far]] = await Promise.all([once(server, 'connection'), once(socket, 'connect')]);
  onTestFinished(() => {
    for (const end of [socket, far]) end.destroy();
    server.close();
  });
  const [slowPaths, replies] = [new Set<string>(), [] as Buffer[]];
  takeReplies(socket, slowPaths, (bytes, length) => replies.push(Buffer.from(bytes.subarray(0, length))));
  const closed = new Promise((resolve) => socket.once('close', resolve));
  return { socket, far, slowPaths, replies, closed, write: socketWriter(socket, slowPaths) };
}

const MORE_THAN_THE_KERNEL_TAKES = 20e6;

it('keeps the order of writes that the kernel does not take at once, and hears the end', async () => {
  const { far, slowPaths, replies, closed, write } = await open();
  const requests = [1, MORE_THAN_THE_KERNEL_TAKES, 2, 1e6, 3].map((size, at) => Buffer.alloc(size, at));
  const all = Buffer.concat(requests);
  for (const request of requests) write(request);
  far.on('data', (bytes) => (far.bytesRead < all.length ? far.write(bytes) : far.end(bytes)));
  await closed;
  expect([Buffer.concat(replies).equals(all), [...slowPaths]]).toEqual([true, []]);
});

it('closes when a write is cut off, and writes nowhere after that', async () => {
  const { socket, far, closed, write } = await open();
  write(Buffer.alloc(MORE_THAN_THE_KERNEL_TAKES));
  far.resetAndDestroy();
  await closed;
  const next = await open();
  write(Buffer.from('stale'));
  next.write(Buffer.from('fresh'));
  expect([socket.destroyed, String(await once(next.far, 'data'))]).toEqual([true, 'fresh']);
});
