// The only way into a protocol's folder. Each is loaded on demand, so the engine's thread holds just its own.
import type { Target } from '../../../shared/contract/targets/target.ts';
import type { SecretStore } from '../../../shared/store/store.ts';
import { accessTo, type Servers } from '../access.ts';
import type { Protocol, SqlServer } from './protocol.ts';

const PROTOCOLS: Record<Target['protocol'], () => Promise<Protocol>> = {
  mysql: async () => (await import('./mysql/mysql.ts')).mysql,
  http: async () => (await import('./http/http.ts')).http,
};

export const loadProtocol = (target: Target): Promise<Protocol> => PROTOCOLS[target.protocol]();

export async function sqlServersOf(secrets: SecretStore, target: Target): Promise<Servers<SqlServer>> {
  const protocol = await loadProtocol(target);
  return protocol.sqlServers?.(await accessTo(secrets, target)) ?? { shards: [], replicas: [] };
}
