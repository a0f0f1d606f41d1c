// The HTTP servers that wrk and dbswarm are measured on. Both run on the servers' cores.
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../cli/local-servers/throwaway-server.ts';
import { pinServer, startClient } from './processes.ts';
import { peer } from './rig.ts';
import type { Server } from './steady-state.ts';

export async function withNginx(use: (url: string, server: Server) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  const port = await freePort();
  const spools = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid pid; events {}
    http { ${spools.join(' ')} access_log off; keepalive_requests 100000000;
      server { listen 127.0.0.1:${port}; location / { return 200 ok; } location /status { stub_status; } } }`,
  );
  const nginx = startClient(await peer('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], false);
  const url = `http://127.0.0.1:${port}/`;
  const served = async (): Promise<number> =>
    Number(/^ \d+ \d+ (\d+)/m.exec(await (await fetch(`${url}status`)).text())?.[1]);
  try {
    while (!(await served().catch(() => 0))) await Promise.race([sleep(50), nginx.done]);
    await pinServer(nginx.child.pid as number);
    await use(url, { pid: nginx.child.pid, served });
  } finally {
    nginx.child.kill();
    await nginx.done.catch(() => {});
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * It makes next to no garbage, so that its own pauses stay out of the tail. A connection's first reply
 * comes early, by a random part of the delay, or all would queue behind each other in one wave.
 */
const SLEEPER = `
const reply = Buffer.from('HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\nok');
const server = require('node:net').createServer({ noDelay: true }, (socket) => {
  const [delayMs, answer] = [Number(process.argv[1]), () => socket.write(reply)];
  let timer, requests = 0;
  socket.on('error', () => {}).on('data', () => {
    if (requests++ > 1) timer.refresh();
    else timer = setTimeout(answer, requests === 1 ? 0.9 * delayMs * Math.random() : delayMs);
  });
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 1024 }, () => console.log(server.address().port));`;

/** Gives `use` the URL of a server that answers each request after this delay. */
export async function withSleeper(delayMs: number, use: (url: string) => Promise<void>): Promise<void> {
  const { child, done } = startClient(
    { path: process.execPath, env: {} },
    ['-e', SLEEPER, `${delayMs}`],
    false,
  );
  try {
    const [port] = await Promise.race([once(child.stdout as NodeJS.ReadableStream, 'data'), done]);
    await pinServer(child.pid as number);
    await use(`http://127.0.0.1:${Number(port)}/`);
  } finally {
    child.kill();
  }
}
