// How a command reaches the embedded host: it joins the one that is running, or starts it.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, statSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Failure, failed } from '../../shared/errors.ts';
import { HOLD_PATH, LAST_HOLD } from './holds.ts';
import { addressFile, type HostAddress, logFile, readIfThere } from './home.ts';

export interface Attachment extends HostAddress {
  /** Has the host cancel this job if the command is killed. */
  own(jobId: string): void;
  /** If nothing else needs the host, this also waits for it to stop. */
  release(): Promise<void>;
}

/** What a command wants the host for. */
export type Purpose = 'job' | 'other';

const PATIENCE_MS = 30_000;
const MAX_LOG_BYTES = 5_000_000;

async function hold(address: HostAddress): Promise<Attachment | undefined> {
  const headers = { Authorization: `Bearer ${address.key}` };
  const call = request(address.url + HOLD_PATH, { method: 'POST', headers, agent: false });
  const timer = setTimeout(() => call.destroy(), 5000);
  call.on('error', () => {}).flushHeaders();
  const [response] = (await once(call, 'response').catch(() => [])) as IncomingMessage[];
  clearTimeout(timer);
  if (response?.statusCode !== 200) {
    call.destroy();
    return undefined;
  }
  const answer = text(response).catch(() => '');
  return {
    ...address,
    own: (jobId) => void call.write(`${jobId}\n`),
    async release() {
      call.end();
      const isLast = (await Promise.race([answer, sleep(5000, '', { ref: false })])) === LAST_HOLD;
      call.destroy();
      for (let tries = 0; isLast && tries < 500 && isRunning(address.pid); tries++) await sleep(10);
    },
  };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Settles when the host is up, or has given up. */
async function startHost(home: string, purpose: Purpose): Promise<Failure | undefined> {
  const path = logFile(home);
  const log = openSync(
    path,
    (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES ? 'w' : 'a',
    0o600,
  );
  const child = fork(new URL('./host-process.js', import.meta.url), [home, purpose], {
    cwd: home,
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
    execArgv: [],
  });
  closeSync(log);
  const crash = {
    code: 'host_crashed',
    message: `The embedded host could not start. ${path} has the cause.`,
  };
  const failure = await new Promise<Failure | undefined>((resolve) => {
    child.once('message', (message: { failure?: Failure }) => resolve(message.failure));
    child.once('disconnect', () => resolve(crash)).once('error', () => resolve(crash));
  });
  if (child.connected) child.disconnect();
  child.unref();
  return failure;
}

export async function attach(home: string, purpose: Purpose): Promise<Attachment> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (;;) {
    const address = readIfThere<HostAddress>(addressFile(home));
    const attachment = address && isRunning(address.pid) ? await hold(address) : undefined;
    if (attachment) return attachment;
    const failure = await startHost(home, purpose);
    // Another host is on its way up or down.
    const isPassing = failure?.code === 'home_in_use' && Date.now() < deadlineMs;
    if (isPassing) await sleep(100);
    else if (failure) throw failed(failure.code, failure.message);
    else if (Date.now() > deadlineMs)
      throw failed('host_unreachable', `The embedded host in ${home} does not answer.`);
  }
}
