import { failed } from '../../shared/base/errors.ts';
import { OWN_SERVER_URL } from '../../shared/contract/doctor.ts';
import type { Target } from '../../shared/contract/targets/target.ts';
import { type SecretStore, secretOf } from '../../shared/store/store.ts';
import { ownServer } from './own-server.ts';
import type { Access, Servers, SqlServer } from './protocols/protocol.ts';
import { loadProtocol } from './protocols/registry.ts';

export async function accessTo(secrets: SecretStore, target: Target): Promise<Access> {
  // A registered target always has a secret.
  if (target.url === OWN_SERVER_URL && !target.secretRef)
    return { target: { ...target, ...(await ownServer()) } };
  const access = { ...(await secretOf(secrets, target)), target };
  if (!('secretArn' in target && target.secretArn)) return access;
  // Both shapes of RDS secret have these two. The address always comes from the target, which an admin set.
  const login = (await secrets.get(target.secretArn)) ?? {};
  const { username: user, password } = login as Record<string, unknown>;
  if (typeof user === 'string' && typeof password === 'string')
    return { ...access, rdsLogin: { user, password } };
  throw failed(
    'bad_secret',
    `The secret of target ${target.name} must be JSON with a username and a password, as RDS makes it.`,
  );
}

export async function sqlServersOf(secrets: SecretStore, target: Target): Promise<Servers<SqlServer>> {
  const protocol = await loadProtocol(target);
  return protocol.sqlServers?.(await accessTo(secrets, target)) ?? { shards: [], replicas: [] };
}
