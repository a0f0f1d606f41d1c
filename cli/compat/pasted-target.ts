import type { TlsMode } from '../../shared/contract/targets/target.ts';
import { readUserFile } from '../read-file.ts';
import { registerBareUrl } from '../register-url.ts';
import { allowingDataChanges, type Service } from '../service.ts';

export interface Server {
  url: string;
  /** Undefined leaves it to the URL. */
  password: string | undefined;
  shards?: string[] | undefined;
  tlsMode: TlsMode | undefined;
  caFile: string | undefined;
}

/** A registered target's name, or what to register. */
export type PastedTarget = string | Server;

/** Gives the target's name. As in the real tool, a line that names its server may change the tables there. */
export async function register(
  client: Service,
  given: PastedTarget,
  isDryRun: boolean,
): Promise<{ client: Service; target: string }> {
  if (typeof given === 'string') return { client, target: given };
  const { url, password, shards, tlsMode: mode, caFile } = given;
  // As in the real tool, the command line alone says whether there is TLS.
  const tls = { mode, ca: caFile && (await readUserFile(caFile, 400_000)) };
  const target = await registerBareUrl(client, url, { more: { password, shards, tls }, isDryRun });
  return { client: allowingDataChanges(client, [target]), target };
}
