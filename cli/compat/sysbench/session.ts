import { ApiError } from '../../../api/client/api-error.ts';
import type { Job } from '../../../api/client/client.ts';
import type { JobResult } from '../../../shared/contract/result.ts';
import type { Interruption } from '../../process.ts';
import { readUserFile } from '../../read-file.ts';
import { registerBareUrl } from '../../register-url.ts';
import type { Service } from '../../service.ts';
import type { Wording } from '../pasted-job.ts';
import type { SysbenchRun } from './translate.ts';

/** What each of sysbench's commands works with. */
export interface Session {
  client: Service;
  run: SysbenchRun;
  target: string;
  /** With its shards. */
  servers: number;
  interruption: Interruption;
  wording: Wording;
}

export async function register(
  client: Service,
  { target, dryRun }: SysbenchRun,
): Promise<Pick<Session, 'target' | 'servers'>> {
  if (typeof target === 'string')
    return { target, servers: 1 + (await client.targets.get(target)).shards.length };
  const { url, password, shards, tlsMode: mode, caFile } = target;
  // As in sysbench, the command line alone says whether there is TLS.
  const tls = { mode, ca: caFile && (await readUserFile(caFile, 400_000)) };
  return {
    target: await registerBareUrl(client, url, { more: { password, shards, tls }, isDryRun: dryRun }),
    servers: 1 + (shards?.length ?? 0),
  };
}

/** On AWS, a run that ends by its events must fit in one worker's life, which the default duration does. */
export const runUntimed = (spec: Job, run: (spec: Job) => Promise<JobResult>): Promise<JobResult> =>
  run(spec).catch((error) => {
    if (error instanceof ApiError && error.message.startsWith('With events'))
      return run({ ...spec, duration: undefined });
    throw error;
  });
