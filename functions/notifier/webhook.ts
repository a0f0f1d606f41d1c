import { setTimeout as sleep } from 'node:timers/promises';
import { failed } from '../../shared/base/errors.ts';

const ATTEMPTS = 5;
const REQUEST_TIMEOUT_MS = 10_000;
/** No attempt begins later than this, so a host must allow the notifier this and one request more. */
export const PATIENCE_MS = 90_000;

/** After these, nothing was sent. After any other network error the message may be in the channel. */
const NEVER_CONNECTED = [
  'ECONNREFUSED',
  'EAI_AGAIN',
  'ENETUNREACH',
  'EHOSTUNREACH',
  'UND_ERR_CONNECT_TIMEOUT',
];

interface Refusal {
  problem: string;
  mayRetry: boolean;
  retryAfterMs?: number;
}

/** Seconds, or a date. */
function retryAfterMs(header: string | null): number | undefined {
  if (!header) return undefined;
  const ms = /^\d+(\.\d+)?$/.test(header.trim()) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

async function attempt(url: string, body: string): Promise<Refusal | undefined> {
  let response: Response;
  try {
    response = await fetch(url, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json; charset=utf-8' },
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
  } catch (error) {
    // Only the code is kept, since a message may quote the URL.
    const code = (error as { cause?: { code?: string } }).cause?.code ?? (error as Error).name;
    if (NEVER_CONNECTED.includes(code)) return { problem: `could not be reached (${code})`, mayRetry: true };
    return { problem: `gave no answer (${code})`, mayRetry: false };
  }
  const reply = (await response.text().catch(() => '')).trim();
  if (response.ok) return undefined;
  // Slack answers with one word, such as channel_is_archived. Another server's page may quote the URL.
  const word = /^[a-z_]{1,60}$/.test(reply) ? ` (${reply})` : '';
  return {
    problem: `answered with status ${response.status}${word}`,
    mayRetry: response.status === 429 || response.status >= 500,
    retryAfterMs: retryAfterMs(response.headers.get('Retry-After')),
  };
}

/** Posts a message at most once, or throws a sentence that does not hold the URL. */
export async function postToWebhook(url: string, message: object): Promise<void> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (let attempts = 1; ; attempts++) {
    const refusal = await attempt(url, JSON.stringify(message));
    if (!refusal) return;
    const waitMs = refusal.retryAfterMs ?? 250 * 2 ** attempts;
    const isTooLong = Date.now() + waitMs > deadlineMs;
    if (!refusal.mayRetry || attempts === ATTEMPTS || isTooLong) {
      const wait =
        refusal.mayRetry && isTooLong ? `, and asked for a wait of ${Math.ceil(waitMs / 1000)} s` : '';
      throw failed('delivery_failed', `The webhook ${refusal.problem}${wait}.`);
    }
    // A timer can fire a millisecond early.
    await sleep(waitMs + 20);
  }
}
