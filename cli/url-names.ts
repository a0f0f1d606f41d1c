// The names of targets that are given as bare URLs. Baselines go by name, so a URL must keep its name from job to job.

import { digest } from '../shared/base/digest.ts';
import { protocolForUrl } from '../shared/contract/targets/protocols.ts';

export interface UrlNames {
  /** Host, port, and database or path. Other URLs may have the same. */
  short: string;
  /** No other URL has it, unless it differs only in its password. */
  unique: string;
  /** False with a query or an HTTP login, which leaves the short name to the URL without. */
  mayBeShort: boolean;
}

export function namesOf(url: string, prefix = ''): UrlNames {
  const { host, port, place, identity, hasSecretPart } = protocolForUrl(url).describeUrl(url);
  const cut = (name: string, length: number): string => name.slice(-length).replace(/^[_.-]+/, '');
  const words = [host.replace(/\.[\w-]+\.[\w-]+\.rds\.amazonaws\.com$/, ''), port, place].filter(Boolean);
  const plain = cut(words.join('-').replace(/[^\w.-]/g, '_'), 64);
  return {
    short: prefix + plain.slice(prefix.length - 64),
    unique: prefix + cut(`${plain}-${digest(identity, 6)}`, 64 - prefix.length),
    mayBeShort: !hasSecretPart,
  };
}
