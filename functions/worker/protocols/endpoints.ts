import { nodeName } from '../../../shared/contract/targets/address.ts';
import type { SqlTarget, Target, TargetSecret } from '../../../shared/contract/targets/target.ts';

/** A target with its secrets, only ever in a worker's memory. It is plain data, for the engine's thread. */
export interface Access<Own extends Target = Target> extends TargetSecret {
  target: Own;
  rdsLogin?: { user: string; password: string };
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
