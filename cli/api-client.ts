import { setTimeout as sleep } from 'node:timers/promises';
import { DbswarmError, type ErrorKind, failed, invalid, messageOf } from '../shared/base/errors.ts';
import type { Path } from '../shared/base/input/validate.ts';
import type { Page } from '../shared/contract/result.ts';
import { type Attachment, attach, type Purpose } from './embedded/attach.ts';
import { openHome } from './embedded/home.ts';

export class ApiError extends DbswarmError {
  /** Where in the body the mistake is. */
  path: Path | undefined;
}

export interface Service {
  url: string;
  key: string;
  /** How long a request is tried again for. */
  patienceMs: number;
  /** Absent for the service at DBSWARM_URL. */
  embedded?: Attachment;
}

export interface RequestOptions {
  query?: Record<string, string | string[] | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
  /** A POST that does no harm when sent twice. */
  isRepeatable?: boolean;
  /** The reply is given as it came, not as JSON. */
  isText?: boolean;
}

const KINDS: Record<number, ErrorKind> = {
  400: 'invalid',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  409: 'conflict',
  413: 'too_large',
  429: 'busy',
};

function parseJson(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export class ApiClient {
  /** Until the service has answered once, a failure is more likely a wrong address than a blip. */
  private hasAnswered = false;

  constructor(readonly service: Service) {}

  /** Rides out network errors and a busy service, where a repeat is safe. */
  async request<Reply>(method: string, path: string, options: RequestOptions = {}): Promise<Reply> {
    const isRepeatable = method !== 'POST' || options.isRepeatable;
    const deadlineMs = Date.now() + Math.min(this.service.patienceMs, this.hasAnswered ? Infinity : 5000);
    for (let waitMs = 200; ; waitMs = Math.min(2 * waitMs, 5000)) {
      try {
        return await this.send<Reply>(method, path, options);
      } catch (error) {
        const { code } = error as DbswarmError;
        const isTransient =
          code === 'throttled' || (isRepeatable && ['service_unreachable', 'internal_error'].includes(code));
        if (!isTransient || Date.now() + waitMs > deadlineMs)
          throw await this.withCause(error as DbswarmError);
        await sleep(waitMs);
      }
    }
  }

  private async withCause(error: DbswarmError): Promise<DbswarmError> {
    const { embedded } = this.service;
    if (!embedded || error.code !== 'service_unreachable') return error;
    // A host that answers now was only slow over this request. One that has just died is seen to have by then.
    const isWell = await fetch(`${embedded.url}/health`, { signal: AbortSignal.timeout(1000) }).then(
      ({ ok }) => ok,
      () => sleep(100, false),
    );
    return isWell ? error : embedded.diagnose();
  }

  async all<Item>(path: string, query: RequestOptions['query'] = {}, most = Infinity): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.request<Page<Item>>('GET', path, { query: { ...query, cursor } });
      items.push(...page.items);
      cursor = page.nextCursor ?? undefined;
    } while (cursor && items.length < most);
    return items.slice(0, most);
  }

  private async send<Reply>(
    method: string,
    path: string,
    { query = {}, body, headers, isText }: RequestOptions,
  ): Promise<Reply> {
    const { url: base, key } = this.service;
    const url = new URL(base.replace(/\/+$/, '') + path);
    for (const [name, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
    }
    let response: Response;
    let text: string;
    try {
      response = await fetch(url, {
        method,
        headers: { Authorization: `Bearer ${key}`, 'Content-Type': 'application/json', ...headers },
        body: body === undefined ? undefined : JSON.stringify(body),
        redirect: 'manual',
        signal: AbortSignal.timeout(45_000),
      });
      text = await response.text();
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error) || 'no answer';
      throw failed('service_unreachable', `The service at ${url.origin} cannot be reached (${cause}).`);
    }

    const { status } = response;
    const reply = parseJson(text);
    if (response.ok && (reply || isText || status === 204)) {
      this.hasAnswered = true;
      return (isText ? text : reply) as Reply;
    }
    if (typeof reply?.detail === 'string') {
      const error = new ApiError(KINDS[status] ?? 'failed', String(reply.code), reply.detail);
      throw Object.assign(error, { path: reply.path });
    }
    if (status === 429)
      throw failed('throttled', `The service at ${url.origin} is getting too many requests.`);
    if (status >= 500)
      throw failed('service_unreachable', `The service at ${url.origin} answered with status ${status}.`);
    throw failed(
      'not_dbswarm',
      `${url.origin} answered with status ${status}, and not as dbswarm does. Check DBSWARM_URL.`,
    );
  }
}

function remoteService(url: string): Service {
  const key = process.env.DBSWARM_API_KEY?.trim();
  if (!/^https?:\/\/[^@]+$/i.test(url) || !URL.canParse(url))
    throw invalid('DBSWARM_URL must look like https://host, with no login.');
  if (!key) throw invalid('DBSWARM_URL is set, so DBSWARM_API_KEY must be too.');
  if (!/^[!-~]+$/.test(key))
    throw invalid('DBSWARM_API_KEY holds a space, a line break or another character that no key has.');
  return { url, key, patienceMs: 300_000 };
}

export async function withEmbeddedClient<Result>(
  home: string,
  use: (client: ApiClient) => Promise<Result>,
  purpose: Purpose = 'job',
): Promise<Result> {
  const attachment = await attach(home, purpose);
  try {
    return await use(
      new ApiClient({ url: attachment.url, key: attachment.key, patienceMs: 2000, embedded: attachment }),
    );
  } finally {
    await attachment.release();
  }
}

/** Lends a client of the service that the environment names, or else of the embedded host. */
export async function withClient<Result>(
  use: (client: ApiClient) => Promise<Result>,
  purpose: Purpose = 'other',
): Promise<Result> {
  const url = process.env.DBSWARM_URL?.trim();
  return url ? use(new ApiClient(remoteService(url))) : withEmbeddedClient(openHome(), use, purpose);
}

export const jobPath = (id: string): string => `/jobs/${encodeURIComponent(id.trim() || '-')}`;
export const targetPath = (name: string): string =>
  `/targets/${encodeURIComponent(name.replace(/^\.*$/, '-$&'))}`;
