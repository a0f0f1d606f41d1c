// The dashboard's only way to the service: the public API, with the user's key.
import type { Page } from '../../shared/contract/result.ts';

const KEY_ITEM = 'dbswarm-key';

export const savedKey = (): string | null =>
  sessionStorage.getItem(KEY_ITEM) ?? localStorage.getItem(KEY_ITEM);

export function saveKey(key: string, isForGood: boolean): void {
  (isForGood ? localStorage : sessionStorage).setItem(KEY_ITEM, key);
}

/** `reason` is shown on the sign-in page. */
export function signOut(reason = ''): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY_ITEM);
  dispatchEvent(new CustomEvent('signout', { detail: reason }));
}

type Query = Record<string, string | string[] | undefined>;

interface Options {
  method?: 'POST' | 'DELETE';
  query?: Query;
  body?: string;
  headers?: Record<string, string>;
  /** In place of the saved one. */
  key?: string;
}

export function queryText(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().flatMap((value) => (value ? [[name, value]] : [])),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

/** `path` is relative, so the service may sit under a prefix. */
export async function send(
  path: string,
  { method, query = {}, body, headers, key }: Options = {},
): Promise<Response> {
  const response = await fetch(path + queryText(query), {
    method,
    body,
    headers: { Authorization: `Bearer ${key ?? savedKey()}`, ...headers },
    cache: 'no-store',
    signal: AbortSignal.timeout(45_000),
  }).catch(() => {
    throw new Error('The service cannot be reached. Check that it is running, and your network.');
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The service answered with status ${response.status}. Try again shortly.`;
  if (response.status === 401 && !key) signOut(message);
  throw new Error(message);
}

export const call = async <Reply>(path: string, options?: Options): Promise<Reply> =>
  (await send(path, options)).json();

/** A page can be short, or empty, and not the last. */
export async function listOf<Item>(path: string, query: Query = {}, most = Infinity) {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await call<Page<Item>>(path, { query: { ...query, cursor } });
    items.push(...page.items);
    cursor = page.nextCursor ?? undefined;
  } while (cursor && items.length < most);
  return { items: items.slice(0, most), hasMore: cursor !== undefined || items.length > most };
}

export const jobPath = (id: string): string => `jobs/${encodeURIComponent(id)}`;
