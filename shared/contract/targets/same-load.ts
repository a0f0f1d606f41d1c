import { isDeepStrictEqual } from 'node:util';
import type { Target, TargetSecret } from './target.ts';
import type { ParsedTarget } from './target-input.ts';

const CREDENTIAL_HEADER = /auth|cookie|token|secret|password|credential|(api|access|subscription)[-_]?key/i;

/** The user of a Basic login. */
export function basicUser(authorization = ''): string | undefined {
  const login = /^Basic +(\S+)$/i.exec(authorization)?.[1];
  return login && Buffer.from(login, 'base64').toString().split(':')[0];
}

/** Without what may rotate: passwords, and the values of headers that carry credentials. */
function loadOf(target: Target, { query = '', headers = {} }: TargetSecret): object {
  const values = Object.entries(headers).map(([name, value]) => [
    name,
    CREDENTIAL_HEADER.test(name) ? basicUser(value) : value,
  ]);
  // The query itself is compared, since an older target has no hash of it.
  return { ...target, secretRef: null, queryHash: null, query, headers: Object.fromEntries(values) };
}

/** Whether a job would send the same load to both, so that one may replace the other while it runs. */
export const isSameLoad = (a: ParsedTarget, b: ParsedTarget): boolean =>
  isDeepStrictEqual(loadOf(a.target, a.secret), loadOf(b.target, b.secret));
