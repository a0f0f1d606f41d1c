// Apart from the schemas, since the browser reads URLs and loads no zod.

/** From the least strict to the most. */
export const TLS_MODES = [
  'disabled',
  'auto',
  'preferred',
  'required',
  'verify-ca',
  'verify-identity',
] as const;

/** PostgreSQL's, as require_auth names them. The last is SCRAM with channel binding. */
export const AUTH_METHODS = ['none', 'password', 'md5', 'scram-sha-256', 'scram-sha-256-plus'] as const;
export type AuthMethod = (typeof AUTH_METHODS)[number];
