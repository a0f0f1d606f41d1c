// The whole service in one process and its children: the API, the store on disk, and the pump.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { availableParallelism } from 'node:os';
import { getRequestListener } from '@hono/node-server';
import { createApp } from '../../api/app.ts';
import { failed, messageOf } from '../../shared/errors.ts';
import { parseDurationMs } from '../../shared/input/quantities.ts';
import type { HostProfile } from '../../shared/jobs/host-profile.ts';
import type { Errand, Task } from '../../shared/jobs/messages.ts';
import { generateKey } from '../../shared/keys.ts';
import { parseOperatorLimits } from '../../shared/operator-limits.ts';
import { addressOf } from '../../shared/targets/target.ts';
import { HOLD_PATH, Holds } from './holds.ts';
import { addressFile, writePrivately } from './home.ts';
import { JobRunner } from './job-runner.ts';
import { localServices } from './local-services.ts';
import { openLocalStore } from './local-store.ts';
import { WorkerPool } from './worker-pool.ts';

export interface HostOptions {
  home: string;
  address: string;
  port: number;
  /** An admin key for users, beside the one that this machine's commands find in `home`. */
  adminKey?: string;
  /** Stop when no command holds the host and no job is running. */
  stopsWhenIdle: boolean;
  workers?: WorkerPool;
}

export interface EmbeddedHost {
  url: string;
  stop(): Promise<void>;
  stopped: Promise<void>;
}

/** How long a host that was started on demand waits for its first command. */
const FIRST_HOLD_MS = 10_000;

function profile(): HostProfile {
  // Half the cores, since the database is often on the same machine.
  const cores = Math.max(1, Math.floor(availableParallelism() / 2));
  return {
    maxWorkers: Math.max(32, 2 * availableParallelism()),
    maxConnectionsPerWorker: 10_000,
    // Local workers can run for ever. This is for trying out hand-overs without AWS.
    workerLifetimeMs: parseDurationMs(process.env.DBSWARM_WORKER_LIFETIME ?? ''),
    auto: {
      connectionsPerWorker: 16,
      ratePerWorker: 10_000,
      maxWorkers: cores,
      loaders: Math.min(2 * cores, 8),
    },
  };
}

export async function startEmbeddedHost({
  home,
  address,
  port,
  adminKey,
  stopsWhenIdle,
  workers = new WorkerPool(),
}: HostOptions): Promise<EmbeddedHost> {
  const limits = parseOperatorLimits(process.env.DBSWARM_LIMITS);
  const localStore = await openLocalStore(home);
  const services = localServices(localStore.access);
  const key = generateKey();
  const stopping = new AbortController();

  const stopIfIdle = (): boolean => {
    const isAwaited = !holds.hasBeenHeld && process.uptime() * 1000 < FIRST_HOLD_MS;
    if (stopsWhenIdle && holds.count === 0 && runner.isIdle && !isAwaited) stopping.abort();
    return stopping.signal.aborted;
  };
  const invoke = <Reply>(event: Task | Errand): Promise<Reply> =>
    workers.invoke({ access: localStore.access, event });
  const runner = new JobRunner(services, { invoke, endAll: () => workers.endAll() }, stopIfIdle);
  const holds = new Holds(key, (orphan) => {
    if (orphan) services.store.signals.set(orphan, { cancelled: true }).catch(() => {});
    return stopIfIdle();
  });
  const app = createApp({
    ...services,
    limits,
    profile: async () => profile(),
    adminKeys: async () => (adminKey ? [key, adminKey] : [key]),
    async launch(jobId) {
      // The least that a trial takes: its conductor, and one slice. On one core, the second would only delay the first.
      workers.warmUp(Math.min(2, availableParallelism()));
      runner.launch(jobId);
    },
    runErrand: invoke,
  });

  const answer = getRequestListener(app.fetch);
  // No request timeout, since a hold lasts as long as its command.
  const server = createServer({ requestTimeout: 0, headersTimeout: 60_000 }, (request, response) => {
    if (stopping.signal.aborted) response.writeHead(503).end();
    else if (request.url === HOLD_PATH) holds.accept(request, response);
    else void answer(request, response);
  });
  let leftovers: string[];
  try {
    leftovers = await runner.closeLeftovers();
    await once(server.listen(port, address), 'listening').catch((error) => {
      throw failed(
        'cannot_listen',
        `dbswarm cannot listen on ${address}:${port} (${messageOf(error)}). Choose another --port.`,
      );
    });
  } catch (error) {
    await localStore.close();
    throw error;
  }

  const bound = server.address() as AddressInfo;
  const isEverywhere = ['0.0.0.0', '::'].includes(bound.address);
  const url = `http://${addressOf({ host: isEverywhere ? '127.0.0.1' : bound.address, port: bound.port })}`;
  writePrivately(addressFile(home), { url, key, pid: process.pid });
  runner.publicUrl = stopsWhenIdle ? undefined : process.env.DBSWARM_PUBLIC_URL || url;
  for (const jobId of leftovers) runner.launch(jobId);
  setTimeout(stopIfIdle, FIRST_HOLD_MS).unref();

  const stopped = once(stopping.signal, 'abort').then(async () => {
    rmSync(addressFile(home), { force: true });
    server.close();
    await runner.stop();
    await localStore.close();
    server.closeAllConnections();
  });
  return {
    url,
    stopped,
    stop() {
      stopping.abort();
      return stopped;
    },
  };
}
