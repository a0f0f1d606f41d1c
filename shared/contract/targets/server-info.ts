import * as z from 'zod';

const known = z.number().nullable();

export const serverInfo = z.object({
  version: z.string().nullable(),
  tls: z.string().nullable().describe('The protocol and cipher in use, or null for none'),
  roundTripMs: known,
});
export type ServerInfo = z.output<typeof serverInfo>;

const serverLimits = z.object({
  maxConnections: known,
  connectionsInUse: known,
  maxUserConnections: known,
  maxPreparedStatements: known,
  preparedStatementsInUse: known,
  readOnly: z.boolean().nullable(),
});
export type ServerLimits = z.output<typeof serverLimits>;

export const failure = z.object({ code: z.string(), message: z.string() });

export const targetCheck = serverInfo.extend({
  target: z.string(),
  reachable: z.boolean(),
  error: failure.nullable(),
  databaseExists: z.boolean().nullable(),
  rights: z.object({ granted: z.array(z.string()), missing: z.array(z.string()) }).nullable(),
  limits: serverLimits.nullable(),
});
export type TargetCheck = z.output<typeof targetCheck>;

export const targetClean = z.object({ target: z.string(), dropped: z.array(z.string()) });
export type TargetClean = z.output<typeof targetClean>;
