import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/base/errors.ts';
import type { TargetCheck } from '../../shared/contract/targets/server-info.ts';

export interface Service {
  url: string;
  key: string;
}

/** An EC2 host installs its server after CloudFormation calls it complete. Two waits fit in an invocation. */
const PATIENCE_MS = 360_000;
const PAUSE_MS = 5000;

class Refusal extends Error {}

async function call({ url, key }: Service, method: string, path: string, body?: string): Promise<unknown> {
  const headers = { Authorization: `Bearer ${key}` };
  const response = await fetch(url + path, { method, headers, body, signal: AbortSignal.timeout(35_000) });
  if (response.status === 204 || (response.status === 404 && method === 'DELETE')) return undefined;
  const reply = (await response.json()) as { detail?: string };
  if (response.ok) return reply;
  const message = reply.detail ?? `The service answered ${response.status}.`;
  throw response.status === 429 || response.status >= 500 ? new Error(message) : new Refusal(message);
}

async function persist(what: string, attempt: () => Promise<unknown>): Promise<void> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      await attempt();
      return;
    } catch (error) {
      if (error instanceof Refusal || Date.now() > deadlineMs)
        throw new Error(`Could not ${what}. ${messageOf(error)}`);
      await sleep(PAUSE_MS);
    }
  }
}

/** Ends once a worker has logged in, so that a lab which deployed is a lab which works. */
export async function register(service: Service, name: string, body: string): Promise<void> {
  await persist(`register target ${name}`, () => call(service, 'PUT', `/targets/${name}`, body));
  await persist(`reach target ${name}`, async () => {
    const check = (await call(service, 'POST', `/targets/${name}/check`)) as TargetCheck;
    if (!check.reachable) throw new Error(check.error?.message);
  });
}

export const forget = (service: Service, name: string): Promise<void> =>
  persist(`remove target ${name}`, () => call(service, 'DELETE', `/targets/${name}`));
