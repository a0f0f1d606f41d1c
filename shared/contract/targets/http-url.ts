import * as z from 'zod';
import { invalid } from '../../base/errors.ts';
import { text } from '../../base/input/fields.ts';
import { decode, unwrap } from './mysql-url.ts';

export interface HttpUrl {
  origin: string;
  isTls: boolean;
  host: string;
  port: number;
  path: string;
  /** With its `?`, or empty. */
  query: string;
  /** From a login in the URL. */
  authorization: string | undefined;
}

export const isHttpUrl = (pasted: string): boolean => /^https?:\/\//i.test(unwrap(pasted));

export function parseHttpUrl(pasted: string): HttpUrl {
  const url = isHttpUrl(pasted) ? URL.parse(unwrap(pasted)) : null;
  if (!url || url.port === '0')
    throw invalid('The URL cannot be read. It must look like https://host:port/path.');
  const isTls = url.protocol === 'https:';
  const login = (url.username || url.password) && `${decode(url.username)}:${decode(url.password)}`;
  return {
    origin: url.origin,
    isTls,
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (isTls ? 443 : 80),
    path: url.pathname,
    query: url.search,
    authorization: login ? `Basic ${Buffer.from(login).toString('base64')}` : undefined,
  };
}

export const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]{1,200}$/, 'must be a header name, with no spaces or colons.')
  // A wrong length would let one request pass for two.
  .refine((name) => !/^(content-length|transfer-encoding)$/i.test(name), 'is set by dbswarm, from the body.');

export const headerValue = text(16_000).refine((value) => !/[^\t\P{Cc}]/u.test(value), 'must be one line.');
