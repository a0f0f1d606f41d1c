import { expect, it } from 'vitest';
import { createApp } from '../../api/app.ts';
import { connect } from '../../api/client/index.ts';
import { registerBareUrl, registerUrl } from '../../cli/register-url.ts';
import { useLocalServices } from '../support/local-services.ts';

const services = useLocalServices();

/** The real API, with no network. No target is contacted. */
function register(url: string, options = {}) {
  const app = createApp({ ...services, adminKeys: async () => ['key'] });
  return registerBareUrl(connect({ url: 'http://app', apiKey: 'key', fetch: app.request }), url, options);
}

const LONG = 'x'.repeat(64);

it.each([
  [
    'http://h/a/b',
    'h-80-a_b',
    ['http://h/a_b', 'http://h/a/b/', 'https://h:80/a/b', 'http://h/a/b?v=1', 'http://h/a/b?v=2'],
  ],
  ['http://login', 'login-80', ['http://ann:secret@login', 'http://bob:secret@login']],
  [`http://one/${LONG}`, LONG, [`http://two/${LONG}`]],
  ['mysql://ann:secret@h/my_db', 'h-3306-my_db', ['mysql://bob:secret@h/my_db']],
  [
    'mysql://u@db.abc.us-east-1.rds.amazonaws.com/b',
    'db-3306-b',
    ['mysql://u@db.abc.eu-west-1.rds.amazonaws.com/b'],
  ],
])('calls %s %s, and gives URLs like it lasting names of their own', async (url, name, others) => {
  const names = [];
  for (const one of [url, ...others]) names.push(await register(one));
  expect(names[0]).toBe(name);
  expect(new Set(names).size).toBe(names.length);
  for (const [index, one] of [url, ...others].entries())
    expect(await register(one.replace('secret', 'rotated'))).toBe(names[index]);
});

it('leaves the short name to the URL without a query, also for wrk', async () => {
  expect(await register('http://q/?token=hidden', { prefix: 'wrk-' })).toMatch(/^wrk-q-80-[\da-f]{6}$/);
  expect(await register('http://q/', { prefix: 'wrk-' })).toBe('wrk-q-80');
  expect(await register(`http://q/${LONG}`, { prefix: 'wrk-' })).toBe(`wrk-${LONG.slice(4)}`);
});

it('tells TLS modes apart within a job', async () => {
  const taken = [await register('mysql://u@tls/db')];
  expect(await register('mysql://u@tls/db?ssl-mode=required', { taken })).toMatch(/^tls-3306-db-\w{6}$/);
});

it("keeps a target's guards under another login", async () => {
  await register('mysql://ann@guarded/db', { more: { allowWrites: false } });
  const name = await register('mysql://bob@guarded/db');
  expect(await services.store.targets.get(name)).toMatchObject({ user: 'bob', allowWrites: false });
});

it('does not let a name keep TLS turned off for a URL that does not say so', async () => {
  const app = createApp({ ...services, adminKeys: async () => ['key'] });
  const client = connect({ url: 'http://app', apiKey: 'key', fetch: app.request });
  for (const query of ['?sslmode=disable', ''])
    await registerUrl(client, 'chosen', `postgres://u@h/db${query}`);
  expect((await client.targets.get('chosen')).tls.mode).toBe('auto');
});
