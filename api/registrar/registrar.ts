import pRetry from 'p-retry';
import { messageOf } from '../../shared/base/errors.ts';
import { ApiError, type Client, type TargetInput } from '../client/index.ts';

/** An EC2 host installs its server after CloudFormation calls it complete. Two waits fit in an invocation. */
const PATIENCE = { retries: Infinity, maxRetryTime: 360_000, minTimeout: 5000, factor: 1 };

const isRefusal = (error: Error): boolean =>
  error instanceof ApiError && error.status !== null && error.status !== 429 && error.status < 500;

async function persist(what: string, attempt: () => Promise<unknown>): Promise<void> {
  await pRetry(attempt, { ...PATIENCE, shouldRetry: ({ error }) => !isRefusal(error) }).catch((error) => {
    throw new Error(`Could not ${what}. ${messageOf(error)}`);
  });
}

/** Ends once a worker has logged in, so that a lab which deployed is a lab which works. */
export async function register({ targets }: Client, name: string, target: TargetInput): Promise<void> {
  await persist(`register target ${name}`, () => targets.add(name, target));
  await persist(`reach target ${name}`, async () => {
    const check = await targets.check(name);
    if (!check.reachable) throw new Error(check.error?.message);
  });
}

export const forget = ({ targets }: Client, name: string): Promise<void> =>
  persist(`remove target ${name}`, () =>
    targets.remove(name).catch((error) => (error.status === 404 ? undefined : Promise.reject(error))),
  );
