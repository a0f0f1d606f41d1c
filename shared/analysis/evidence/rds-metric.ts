import type { Target } from '../../contract/targets/target.ts';

export interface RdsMetric {
  region: string;
  dimensions: Record<string, string>;
}

/**
 * Where CloudWatch keeps a target's CPU, which its endpoint's name tells. An RDS Proxy or a custom endpoint
 * names no instance, and a `metricsUrl` takes CloudWatch's place.
 */
export function rdsMetricOf({ host, metricsUrl }: Target): RdsMetric | undefined {
  const [, name, kind = '', region] =
    /^([a-z][\w-]*)\.(cluster-|cluster-ro-)?[a-z\d]+\.([a-z\d-]+)\.rds\.amazonaws\.com$/.exec(host) ?? [];
  if (!name || !region || metricsUrl) return undefined;
  const dimensions: RdsMetric['dimensions'] = kind
    ? { DBClusterIdentifier: name, Role: kind === 'cluster-' ? 'WRITER' : 'READER' }
    : { DBInstanceIdentifier: name };
  return { region, dimensions };
}
