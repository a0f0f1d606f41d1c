import { DbswarmError, invalid } from '../shared/errors.ts';
import { isHttpUrl, parseHttpUrl } from '../shared/targets/http-url.ts';
import { parseMysqlUrl } from '../shared/targets/mysql-url.ts';
import type { Target } from '../shared/targets/target.ts';
import { type ApiClient, targetPath } from './api-client.ts';
import { note } from './output.ts';

/** The same URL always gets the same name, so its cells match from job to job. */
export function nameForUrl(url: string): string {
  const { host, port, ...rest } = isHttpUrl(url) ? parseHttpUrl(url) : parseMysqlUrl(url);
  const place = 'database' in rest ? rest.database : rest.path.replace(/^\/|\/$/g, '');
  const name = [host.replace(/\.[\w-]+\.[\w-]+\.rds\.amazonaws\.com$/, ''), port, place]
    .filter(Boolean)
    .join('-');
  return name
    .replace(/[^\w.-]/g, '_')
    .slice(-64)
    .replace(/^[_.-]+/, '');
}

/** What an admin gave the name, and a bare URL cannot say. Guards stay whatever the address. */
function keptFrom(before: Target, url: string, more: object): object {
  const parsed = isHttpUrl(url) ? parseHttpUrl(url) : parseMysqlUrl(url);
  const guards = {
    group: before.group ?? undefined,
    allowWrites: before.allowWrites,
    maxConnections: before.maxConnections ?? undefined,
    allowCustomSql: before.protocol === 'mysql' && !isHttpUrl(url) ? before.allowCustomSql : undefined,
  };
  if (before.host !== parsed.host || before.port !== parsed.port) return guards;
  const namesTls = 'tlsMode' in parsed ? parsed.tlsMode : !parsed.isTls;
  const isSameKind = (before.protocol === 'http') === isHttpUrl(url);
  // Under a name made from it, the URL is the whole target, and its last use must not colour the next.
  const wasChosen = before.tls.ca || (before.tls.mode !== 'disabled' && before.name !== nameForUrl(url));
  const tls = isSameKind && wasChosen && !namesTls && !('tls' in more) ? before.tls : undefined;
  if (tls) note(`Target ${before.name} keeps its TLS mode, ${tls.mode}.`);
  // These hold secrets, which the API never gives back.
  const hasLogin = 'authorization' in parsed && parsed.authorization;
  const lost = Object.entries({
    shards: before.shards,
    replicas: before.protocol === 'mysql' ? before.replicas : [],
    headers:
      before.protocol === 'http'
        ? before.headerNames.filter((name) => !hasLogin || name !== 'Authorization')
        : [],
  }).find(([key, values]) => values.length && !(key in more));
  if (lost) {
    throw invalid(
      `Target ${before.name} has ${lost[0]}, which a URL alone would take away. Give it by its name, or replace it with "dbswarm target add".`,
    );
  }
  return {
    ...guards,
    tls,
    pricePerHour: before.pricePerHour ?? undefined,
    metricsUrl: before.metricsUrl ?? undefined,
  };
}

export async function registerUrl(
  client: ApiClient,
  name: string,
  url: string,
  more: object = {},
): Promise<void> {
  const before = await client.request<Target>('GET', targetPath(name)).catch((error) => {
    if (error instanceof DbswarmError && error.kind === 'not_found') return undefined;
    throw error;
  });
  await client.request('PUT', targetPath(name), {
    body: { url, ...(before && keptFrom(before, url, more)), ...more },
  });
}
