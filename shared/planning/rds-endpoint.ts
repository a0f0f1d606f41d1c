export interface RdsEndpoint {
  /** The identifier of the instance or the cluster. */
  name: string;
  role: 'instance' | 'writer' | 'reader';
  region: string;
}

/** What an endpoint's host name tells. An RDS Proxy or a custom endpoint names no instance. */
export function rdsEndpointOf(host: string): RdsEndpoint | undefined {
  const [, name, kind, region] =
    /^([a-z][\w-]*)\.(cluster-|cluster-ro-)?[a-z\d]+\.([a-z\d-]+)\.rds\.amazonaws\.com$/.exec(host) ?? [];
  if (!name || !region) return undefined;
  return { name, region, role: kind ? (kind === 'cluster-' ? 'writer' : 'reader') : 'instance' };
}
