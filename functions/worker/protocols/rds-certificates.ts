import { readFile } from 'node:fs/promises';
import { rootCertificates } from 'node:tls';

/**
 * Instances are signed by Amazon's own CAs, and RDS Proxy by public ones. The bundled list lacks the newer
 * regions, and naming any CAs turns Node's extra ones off. On Lambda those are Amazon's, for its own region.
 */
export async function rdsCertificates(): Promise<string[]> {
  const { default: bundled } = await import('aws-ssl-profiles');
  // Node has already warned if the file is missing.
  const extra = await readFile(process.env.NODE_EXTRA_CA_CERTS ?? '', 'utf8').catch(() => []);
  return [...bundled.ca, ...rootCertificates, extra].flat();
}
