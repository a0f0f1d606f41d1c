// A server chooses how an account logs in. This refuses the ways that the target does not allow, before any is answered.

import type pg from 'pg';
import type { DbswarmError } from '../../../../shared/base/errors.ts';
import type { PostgresTarget } from '../../../../shared/contract/targets/target.ts';
import { tlsModeInForce } from '../../../../shared/contract/targets/tls-modes.ts';
import type { AuthMethod } from '../../../../shared/contract/targets/tls-names.ts';
import { targetError } from '../network-errors.ts';

function refusalFor(method: AuthMethod, target: PostgresTarget, hasTls: boolean): DbswarmError | undefined {
  const { user, tls } = target;
  if (tls.authMethods && !tls.authMethods.includes(method))
    return targetError(
      target,
      'login_refused',
      `would log user ${user} in by the method "${method}", and the URL's channel_binding or require_auth allows only: ${tls.authMethods.join(', ')}. Check that it is the right server, and its pg_hba.conf.`,
    );
  if (method !== 'password' || hasTls || tlsModeInForce(target) === 'disabled') return undefined;
  return targetError(
    target,
    'tls_required',
    `asks for the plain password of user ${user} on a connection without TLS, so it was not sent. Turn on TLS or scram-sha-256 there, or to send it anyway, add ?sslmode=disable to its URL.`,
  );
}

/** pg keeps its SCRAM exchange here until the server has proved that it knows the password. */
type Client = pg.Client & { saslSession?: { mechanism: string } | null };

/** Call it before `connect`, so that its listeners come before pg's. `refuse` must close the socket. */
export function guardLogin(
  client: Client,
  target: PostgresTarget,
  hasTls: boolean,
  refuse: (error: DbswarmError) => void,
): void {
  let finished: AuthMethod = 'none';
  const check = (method: AuthMethod): void => {
    const refusal = refusalFor(method, target, hasTls);
    if (refusal) refuse(refusal);
  };
  const begin = (method: AuthMethod) => (): void => {
    finished = method;
    check(method);
  };
  client.connection
    .on('authenticationCleartextPassword', begin('password'))
    .on('authenticationMD5Password', begin('md5'))
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) =>
      check(mechanisms.includes('SCRAM-SHA-256-PLUS') ? 'scram-sha-256-plus' : 'scram-sha-256'),
    )
    .on('authenticationSASLFinal', () => {
      finished = client.saslSession?.mechanism.endsWith('PLUS') ? 'scram-sha-256-plus' : 'scram-sha-256';
    })
    // A server may skip the login, or the part of SCRAM in which it proves itself.
    .once('readyForQuery', () => check(finished));
}
