import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { ApiError, connect } from '../../api/client/index.ts';
import { ROUTES } from '../../shared/contract/routes.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const json =
  (body: unknown, status = 200, headers = {}) =>
  () =>
    Response.json(body, { status, headers });
const problem = (status: number, code: string, headers = {}) =>
  json({ code, detail: `It is ${code}.` }, status, headers);
const down = () => Promise.reject(new TypeError('fetch failed', { cause: new Error('ECONNREFUSED') }));
const jobAt = (status: string) => json({ id: 'J', status, progress: { phase: 'checking' }, cells: [] });

/** A service that gives these replies in turn, and then the last for good. */
function scripted(replies, options = {}) {
  const calls = [];
  const startMs = Date.now();
  const fetch = async (url: string, init) => {
    calls.push({
      ...init,
      line: `${init.method} ${url.replace('http://service', '')}`,
      atMs: Date.now() - startMs,
    });
    return replies[Math.min(calls.length, replies.length) - 1](init);
  };
  const lines = () => calls.map(({ line }) => line);
  return { calls, lines, client: connect({ url: 'http://service/', apiKey: 'key', fetch, ...options }) };
}

/** Gives its value or its error, with the clock run forward. */
async function outcome(promise: Promise<unknown>) {
  const settled = promise.catch((error) => error);
  await vi.runAllTimersAsync();
  return settled;
}

it('has a method for every route', async () => {
  const { client, lines } = scripted([
    json({ items: [], nextCursor: null, status: 'failed', cells: [], deleted: [] }),
  ]);
  const { request: _, run: _run, wait: _wait, ...rest } = client;
  const methods = Object.values(rest).flatMap((part) =>
    typeof part === 'function' ? [part] : Object.values(part),
  );
  for (const method of methods) await method('x', method.name === 'add' ? {} : undefined);
  await client.jobs.submit({
    workloads: { use: 'sql', with: { operations: { a: { values: 'v' } }, files: { v: 'id\n1' } } },
  });
  const called = new Set(lines().map((line) => line.replace(/\?.*/, '')));
  expect([...called].sort()).toEqual(
    Object.keys(ROUTES)
      .map((key) => key.replace(/:\w+/, 'x'))
      .sort(),
  );
});

it.each([
  [{ url: 'service' }, /^url must look like/],
  [{ url: 'http://me:hunter2@service' }, /^url must look like https:..host, with no login.$/],
  [{ apiKey: undefined }, /^apiKey is required/],
  [{ apiKey: 'hunter2\n' }, /^apiKey holds a space/],
])('refuses the options %j', (options, message) => expect(() => scripted([], options)).toThrow(message));

it('keeps a name from leading to another route, and an empty list of tables from meaning all', async () => {
  const { client, lines } = scripted([json({})]);
  for (const name of ['', '..', 'a/check']) await client.targets.get(name);
  await expect(client.targets.clean('a', { table: [] })).rejects.toThrow('table must not be empty');
  expect(lines()).toEqual(['GET /targets/-', 'GET /targets/-..', 'GET /targets/a%2Fcheck']);
});

it('reads past an empty page, and no further than the limit', async () => {
  const pages = [[1], [], [2, 3, 4]].map((items, index) => json({ items, nextCursor: `c${index}` }));
  const { client, lines } = scripted(pages);
  expect(await client.jobs.list({ label: ['a=1', 'b=2'], limit: 3 })).toEqual([1, 2, 3]);
  expect(lines()).toEqual(
    ['', '&cursor=c0', '&cursor=c1'].map((end) => `GET /jobs?label=a%3D1&label=b%3D2&limit=3${end}`),
  );
});

it.each([
  [json({ code: 'invalid_input', detail: 'No.', path: ['a', 0] }, 400), 'invalid_input', 400, ['a', 0]],
  [down, 'service_unreachable', null, null],
  [() => new Response('<html>', { status: 503 }), 'service_unreachable', 503, null],
  [() => new Response('<html>'), 'not_dbswarm', 200, null],
  [json({ message: 'Too Many Requests' }, 429), 'throttled', 429, null],
])('fails with one kind of error: %#', async (reply, code, status, path) => {
  const error = await outcome(scripted([reply], { retryForMs: 0 }).client.jobs.get('J'));
  expect(error).toBeInstanceOf(ApiError);
  expect(error).toMatchObject({ code, status, path });
});

describe('retries', () => {
  it('send a job again under the same key, and the next job under another', async () => {
    const { client, calls } = scripted([down, problem(500, 'internal_error'), jobAt('queued')]);
    expect(await outcome(client.jobs.submit('targets: a'))).toMatchObject({ id: 'J' });
    await client.jobs.submit('targets: a');
    const [first, ...others] = calls.map(({ headers }) => headers['Idempotency-Key']);
    expect(others.map((key) => key === first)).toEqual([true, true, false]);
  });

  it.each([
    ['a key whose reply was lost', down, ({ keys }) => keys.add({ role: 'read' })],
    ['an import whose reply was lost', down, ({ jobs }) => jobs.import('log')],
    ['a job that met a full queue', problem(429, 'queue_full'), ({ jobs }) => jobs.submit('')],
  ])('leave alone %s', async (_, reply, call) => {
    const { client, calls } = scripted([reply, json({})]);
    expect(await outcome(call(client))).toBeInstanceOf(ApiError);
    expect(calls).toHaveLength(1);
  });

  it.each([
    ['3', 2],
    ['60', 1],
  ])('keep to Retry-After: %s, or give up if it is too long', async (seconds, count) => {
    const { client, calls } = scripted([problem(429, 'throttled', { 'Retry-After': seconds }), json({})]);
    await outcome(client.keys.add({ role: 'read' }));
    expect(calls.map(({ atMs }) => atMs)).toEqual([0, 3200].slice(0, count));
  });

  it('last 5 seconds before the service has answered, and 5 minutes after', async () => {
    const unknown = scripted([down]);
    await outcome(unknown.client.jobs.get('J'));
    expect(unknown.calls.at(-1).atMs).toBe(5000);
    const known = scripted([jobAt('queued'), down]);
    await known.client.jobs.get('J');
    expect((await outcome(known.client.jobs.get('J'))).message).toContain('(ECONNREFUSED)');
    expect(known.calls.at(-1).atMs).toBe(300_000);
  });
});

describe('waiting', () => {
  it('shows each state, and gives a failed job as a result', async () => {
    const { client } = scripted([jobAt('queued'), jobAt('running'), down, jobAt('failed')]);
    const seen = [];
    const job = await outcome(client.run('', { onProgress: ({ status }) => seen.push(status) }));
    expect([seen, job.status]).toEqual([['queued', 'running', 'failed'], 'failed']);
  });

  it.each([
    ['run', ['POST /jobs', 'POST /jobs/J/cancel']],
    ['wait', ['GET /jobs/J']],
  ])('in %s, an abort rejects after %j', async (method, expected) => {
    const controller = new AbortController();
    const reason = new Error('Enough.');
    // It comes while the first request is on its way.
    const { client, lines } = scripted([() => [controller.abort(reason), jobAt('running')()][1]]);
    expect(await outcome(client[method]('J', { signal: controller.signal }))).toBe(reason);
    expect(lines()).toEqual(expected);
  });

  it('submits nothing after an abort', async () => {
    const { client, calls } = scripted([jobAt('queued')]);
    await expect(client.run('', { signal: AbortSignal.abort() })).rejects.toThrow('aborted');
    expect(calls).toEqual([]);
  });
});
