import { isDeepStrictEqual } from 'node:util';
import { DbswarmError, invalid } from '../shared/base/errors.ts';
import { parseTarget } from '../shared/contract/targets/parse-target.ts';
import { isHttpUrl } from '../shared/contract/targets/protocols/http.ts';
import type { Target } from '../shared/contract/targets/target.ts';
import { type ApiClient, targetPath } from './api-client.ts';
import { note } from './output.ts';
import { namesOf, parseUrl } from './url-names.ts';

/** It tells a URL from all others. `registerBareUrl` gives the name that its target gets. */
export const nameForUrl = (url: string): string => namesOf(url).unique;

/** They stay whatever the address. */
function guardsOf(before: Target, url: string): object {
  return {
    group: before.group ?? undefined,
    allowWrites: before.allowWrites,
    maxConnections: before.maxConnections ?? undefined,
    allowCustomSql: before.protocol === 'mysql' && !isHttpUrl(url) ? before.allowCustomSql : undefined,
  };
}

/** What an admin gave the name, and a bare URL cannot say. */
function keptFrom(before: Target, url: string, more: object): object {
  const parsed = parseUrl(url);
  const guards = guardsOf(before, url);
  const { short, unique } = namesOf(url);
  if (before.host !== parsed.host || before.port !== parsed.port) return guards;
  const namesTls = 'tlsMode' in parsed ? parsed.tlsMode : !parsed.isTls;
  const isSameKind = (before.protocol === 'http') === isHttpUrl(url);
  // Under a name made from it, the URL is the whole target, and its last use must not colour the next.
  const wasChosen =
    before.tls.ca || (before.tls.mode !== 'disabled' && ![short, unique].includes(before.name));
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

function findTarget(client: ApiClient, name: string): Promise<Target | undefined> {
  return client.request<Target>('GET', targetPath(name)).catch((error) => {
    if (error instanceof DbswarmError && error.kind === 'not_found') return undefined;
    throw error;
  });
}

/** The query of an older target is unknown, and is taken to be the same. */
function hasSameUrl(stored: Target, given: Target): boolean {
  if (stored.url !== given.url) return false;
  if (stored.protocol !== 'http' || given.protocol !== 'http') return true;
  return stored.queryHash === undefined || stored.queryHash === given.queryHash;
}

interface Registration {
  /** The rest of the target, beside its URL. */
  more?: object;
  /** It registers a target that is new, and replaces none. */
  isDryRun?: boolean;
}

export async function registerUrl(
  client: ApiClient,
  name: string,
  url: string,
  { more = {}, isDryRun }: Registration = {},
): Promise<void> {
  const before = await findTarget(client, name);
  const body = { url, ...(before && keptFrom(before, url, more)), ...more };
  if (!before || !isDryRun) return client.request('PUT', targetPath(name), { body });
  const { target } = parseTarget(name, body);
  if (!hasSameUrl(before, target) || !isDeepStrictEqual(before.shards, target.shards))
    note(
      `Target ${name} is registered with another URL. This plan is for the target as it is, and a real run would replace it.`,
    );
}

/**
 * Registers a URL that came without a name, and gives the name. The first URL to use a short name keeps it,
 * and others get their unique names. `taken` are the job's other targets.
 */
export async function registerBareUrl(
  client: ApiClient,
  url: string,
  { prefix, taken = [], more, isDryRun }: Registration & { prefix?: string; taken?: string[] },
): Promise<string> {
  const { short, unique, mayBeShort } = namesOf(url, prefix);
  const [own, first] = [await findTarget(client, unique), await findTarget(client, short)];
  const isFree = !taken.includes(short) && (!first || hasSameUrl(first, parseTarget(short, { url }).target));
  const name = !own && mayBeShort && isFree ? short : unique;
  // Another login or query must not be a way round the guards.
  const guards = first && !own && guardsOf(first, url);
  await registerUrl(client, name, url, { more: { ...guards, ...more }, isDryRun });
  return name;
}
