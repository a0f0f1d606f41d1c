// A target together with its secrets. It exists only in a worker's memory.
import { failed } from '../../shared/base/errors.ts';
import { nodeName } from '../../shared/contract/targets/address.ts';
import type { SqlTarget, Target, TargetSecret } from '../../shared/contract/targets/target.ts';
import { type SecretStore, secretOf } from '../../shared/store/store.ts';

/** Plain data, since it is sent to the engine's thread. */
export interface Access<Own extends Target = Target> extends TargetSecret {
  target: Own;
  rdsLogin?: { user: string; password: string };
}

export async function accessTo(secrets: SecretStore, target: Target): Promise<Access> {
  const access = { ...(await secretOf(secrets, target)), target };
  if (!('secretArn' in target && target.secretArn)) return access;
  // Both shapes of RDS secret have these two. The address always comes from the target, which an admin set.
  const { username: user, password } = ((await secrets.get(target.secretArn)) ?? {}) as Record<
    string,
    unknown
  >;
  if (typeof user === 'string' && typeof password === 'string')
    return { ...access, rdsLogin: { user, password } };
  throw failed(
    'bad_secret',
    `The secret of target ${target.name} must be JSON with a username and a password, as RDS makes it.`,
  );
}

/** One server: the target with that server's address and user in place of its own. */
export interface Endpoint<Own extends SqlTarget = SqlTarget> {
  target: Own;
  password: string | undefined;
}

/** The server of the target's URL is the first shard. */
export type Servers<Server> = Record<'shards' | 'replicas', Server[]>;

export function endpointsOf<Own extends SqlTarget>(access: Access<Own>): Servers<Endpoint<Own>> {
  const { target, password, passwords = {}, rdsLogin } = access;
  const endpointOf = ({ host, port, user, database }: SqlTarget['shards'][number]): Endpoint<Own> => {
    const own = passwords[nodeName({ host, port, user, database })];
    return {
      target: { ...target, host, port, database, user: own === undefined && rdsLogin ? rdsLogin.user : user },
      password: own ?? rdsLogin?.password ?? password,
    };
  };
  return { shards: [target, ...target.shards].map(endpointOf), replicas: target.replicas.map(endpointOf) };
}
