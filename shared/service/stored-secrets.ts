import { invalid } from '../base/errors.ts';
import { addressOf } from '../contract/targets/address.ts';
import { factsOf } from '../contract/targets/protocols.ts';
import type { ParsedTarget, Target } from '../contract/targets/target.ts';
import { type SecretStore, secretOf } from '../store/store.ts';

const addressesOf = (target: Target): string[] =>
  factsOf(target).servers.map((server) => `${target.protocol}://${addressOf(server)}`);

/** An edited target, with the stored secrets that the edit does not replace. Nobody can read those back to send them again. */
export async function withStoredSecrets(
  { target, secret }: ParsedTarget,
  before: Target,
  secrets: SecretStore,
): Promise<ParsedTarget> {
  const old = await secretOf(secrets, before);
  const hasOtherLogin = 'iamAuth' in target && (target.iamAuth || target.secretArn);
  const password = secret.password === undefined && !hasOtherLogin ? old.password : undefined;
  const anew = Object.keys(secret.headers ?? {}).map((name) => name.toLowerCase());
  const headers = Object.entries(old.headers ?? {}).filter(([name]) => !anew.includes(name.toLowerCase()));
  const query = secret.query ? undefined : old.query;

  const stranger = addressesOf(target).find((address) => !addressesOf(before).includes(address));
  if (stranger && (password || query || headers.length))
    throw invalid(
      `The stored secrets of ${target.name} are not sent to a server that it did not have, as ${stranger} is. Give them again.`,
      'secret_needed',
    );
  if (!('headerNames' in target))
    return {
      target,
      secret: { password: secret.password ?? password, passwords: { ...old.passwords, ...secret.passwords } },
    };
  const all = { ...Object.fromEntries(headers), ...secret.headers };
  const queryHash = query && 'queryHash' in before ? before.queryHash : target.queryHash;
  return {
    target: { ...target, headerNames: Object.keys(all), queryHash },
    secret: { headers: all, query: query ?? secret.query },
  };
}
