import type { Target, TargetSecret } from './targets/target.ts';

export interface SecretStore {
  /** Gives the reference to read it by. */
  put(name: string, value: object): Promise<string>;
  get(ref: string): Promise<unknown>;
  delete(ref: string): Promise<void>;
}

export async function secretOf(secrets: SecretStore, target: Target): Promise<TargetSecret> {
  return target.secretRef ? ((await secrets.get(target.secretRef)) as TargetSecret) : {};
}
