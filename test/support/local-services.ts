import { afterAll, beforeAll } from 'vitest';
import { localServices } from '../../cli/embedded/local-services.ts';
import { type LocalStore, openLocalStore } from '../../cli/embedded/local-store.ts';
import type { Services } from '../../shared/store/store.ts';
import { useFolder } from './cli.ts';

/** The real store and secrets file, in this process. The object is filled in before the first test. */
export function useLocalServices(): Services & Pick<LocalStore, 'access'> {
  const services = {} as Services & Pick<LocalStore, 'access'>;
  const home = useFolder();
  let local: LocalStore;
  beforeAll(async () => {
    local = await openLocalStore(home);
    Object.assign(services, localServices(local.access), { access: local.access });
  });
  afterAll(() => local.close());
  return services;
}
