import { DbswarmError } from '../shared/errors.ts';
import { parseMysqlUrl } from '../shared/targets/mysql-url.ts';
import type { Target } from '../shared/targets/target.ts';
import { type ApiClient, targetPath } from './api-client.ts';

/** Registers a target from a bare URL. Guards and TLS that an admin gave that name are kept, not wiped. */
export async function registerUrl(client: ApiClient, name: string, url: string): Promise<void> {
  const before = await client.request<Target>('GET', targetPath(name)).catch((error) => {
    if (error instanceof DbswarmError && error.kind === 'not_found') return undefined;
    throw error;
  });
  const { host, port, tlsMode } = parseMysqlUrl(url);
  const keepsTls = before?.host === host && before.port === port && before.tls.ca && !tlsMode;
  const kept = before && {
    group: before.group ?? undefined,
    allowWrites: before.allowWrites,
    maxConnections: before.maxConnections ?? undefined,
    tls: keepsTls ? before.tls : undefined,
  };
  await client.request('PUT', targetPath(name), { body: { url, ...kept } });
}
