import { STATUS_CODES } from 'node:http';
import type { DbswarmError, ErrorKind } from '../shared/base/errors.ts';
import { InputError } from '../shared/base/input/validate.ts';
import type { Problem } from '../shared/contract/routes.ts';

const STATUSES: Record<ErrorKind, number> = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  busy: 429,
  failed: 502,
};

/** An RFC 9457 problem document. */
export function problemResponse(error: DbswarmError, status = STATUSES[error.kind]): Response {
  const body: Problem = {
    type: 'about:blank',
    title: STATUS_CODES[status] ?? 'Error',
    status,
    detail: error.message,
    code: error.code,
    ...(error instanceof InputError ? { path: error.path } : {}),
  };
  const headers = new Headers({ 'Content-Type': 'application/problem+json' });
  if (status === 401) headers.set('WWW-Authenticate', 'Bearer');
  if (status === 429) headers.set('Retry-After', '1');
  return new Response(JSON.stringify(body), { status, headers });
}
