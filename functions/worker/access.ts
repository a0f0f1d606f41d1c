// A target together with its secrets. It exists only in a worker's memory.
import { failed } from '../../shared/base/errors.ts';
import { nodeName } from '../../shared/contract/targets/address.ts';
import type { HttpTarget, MysqlNode, MysqlTarget, Target } from '../../shared/contract/targets/target.ts';
import { type SecretStore, secretOf } from '../../shared/store/store.ts';
import type { Endpoint } from './protocols/mysql/connect.ts';

export interface MysqlAccess {
  protocol: 'mysql';
  /** The server of the target's URL comes first. */
  shards: [Endpoint, ...Endpoint[]];
  replicas: Endpoint[];
}

export interface HttpAccess {
  protocol: 'http';
  target: HttpTarget;
  headers: Record<string, string>;
  query: string;
}

export type Access = MysqlAccess | HttpAccess;

/** Both shapes of RDS secret have these two. The address always comes from the target, which an admin set. */
async function rdsLogin(
  secrets: SecretStore,
  target: MysqlTarget,
  arn: string,
): Promise<{ user: string; password: string }> {
  const { username, password } = ((await secrets.get(arn)) ?? {}) as Record<string, unknown>;
  if (typeof username === 'string' && typeof password === 'string') return { user: username, password };
  throw failed(
    'bad_secret',
    `The secret of target ${target.name} must be JSON with a username and a password, as RDS makes it.`,
  );
}

export async function mysqlAccess(secrets: SecretStore, target: MysqlTarget): Promise<MysqlAccess> {
  const { password, passwords = {} } = await secretOf(secrets, target);
  const rds = target.secretArn ? await rdsLogin(secrets, target, target.secretArn) : undefined;
  const endpointOf = ({ host, port, user, database }: MysqlNode): Endpoint => {
    const own = passwords[nodeName({ host, port, user, database })];
    return {
      target: { ...target, host, port, database, user: own === undefined && rds ? rds.user : user },
      password: own ?? rds?.password ?? password,
    };
  };
  return {
    protocol: 'mysql',
    shards: [endpointOf(target), ...target.shards.map(endpointOf)],
    replicas: target.replicas.map(endpointOf),
  };
}

async function httpAccess(secrets: SecretStore, target: HttpTarget): Promise<HttpAccess> {
  const { headers = {}, query = '' } = await secretOf(secrets, target);
  return { protocol: 'http', target, headers, query };
}

export const accessTo = (secrets: SecretStore, target: Target): Promise<Access> =>
  target.protocol === 'http' ? httpAccess(secrets, target) : mysqlAccess(secrets, target);
