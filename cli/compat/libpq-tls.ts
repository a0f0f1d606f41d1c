// TLS as libpq takes it from its keywords and variables, for pasted pgbench and sysbench lines.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { invalid } from '../../shared/base/errors.ts';
import { tlsModeCalled } from '../../shared/contract/targets/protocols/url-tls.ts';
import type { Server } from './pasted-target.ts';

export type Variables = Record<string, string | undefined>;

const TLS_VARIABLES = {
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  requiressl: 'PGREQUIRESSL',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslcrl: 'PGSSLCRL',
  sslcrldir: 'PGSSLCRLDIR',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  requirepeer: 'PGREQUIREPEER',
  gssencmode: 'PGGSSENCMODE',
};

function usualCaFile({ HOME }: Variables): string | undefined {
  const path = HOME && join(HOME, '.postgresql', 'root.crt');
  return path && existsSync(path) ? path : undefined;
}

/** `keywords` overrule the variables. All but a CA's file go into the URL, whose reader honours or refuses each. */
export function withLibpqTls(
  url: string,
  keywords: Variables,
  variables: Variables,
): Pick<Server, 'url' | 'tlsMode' | 'caFile'> {
  const usual = Object.entries(TLS_VARIABLES).map(([keyword, name]) => [keyword, variables[name]]);
  const { sslmode, sslrootcert, requiressl, ssl, ...others }: Variables = Object.fromEntries(
    [...usual, ...Object.entries(keywords)].filter(([, value]) => value),
  );

  // libpq reads a URL's ssl=true as sslmode=require.
  const typed = keywords.sslmode || ssl || sslmode || (requiressl === '1' ? 'require' : 'prefer');
  const mode = tlsModeCalled(typed);
  if (!mode) throw invalid('sslmode must be disable, prefer, require, verify-ca or verify-full.');
  const query = Object.entries(others).map(([name, value = '']) => `${name}=${encodeURIComponent(value)}`);
  const whole = query.length ? `${url}${url.includes('?') ? '&' : '?'}${query.join('&')}` : url;
  // libpq uses no TLS on a socket.
  if (mode !== 'disabled' && url.includes('?host='))
    return { url: whole, tlsMode: undefined, caFile: undefined };
  if (mode !== 'disabled' && sslrootcert === 'system')
    return { url: whole, tlsMode: 'verify-identity', caFile: undefined };
  const caFile = ['disabled', 'preferred'].includes(mode)
    ? undefined
    : (sslrootcert ?? usualCaFile(variables));
  // With a CA, libpq checks the certificate under `require` too.
  return { url: whole, tlsMode: caFile && mode === 'required' ? 'verify-ca' : mode, caFile };
}
