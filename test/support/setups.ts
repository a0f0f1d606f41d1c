import type { AnyServer } from './any-server.ts';
import { program } from './needs.ts';
import type { ProgramName } from './programs.ts';

/** All that a job must leave as it found it. */
export const stateOf = async (server: AnyServer, name: string) => ({
  variables: await server.settings(),
  indexes: await server.indexes(name),
});

export const ON_SHOP = {
  dataset: 'existing',
  workloads: [{ use: 'sql', with: { query: 'SELECT name FROM products WHERE id = 1' } }],
};

/** A command that runs a server with 5 ms more for each sync, whatever disk the test has. */
export function onSlowDisk(server: ProgramName): string[] {
  const libraries = [program(server), program('strace')].flatMap(({ env }) => env.LD_LIBRARY_PATH ?? []);
  const calls = 'fsync,fdatasync';
  const options = `-D -f --seccomp-bpf -qq -o /dev/null -e trace=${calls} -e inject=${calls}:delay_enter=5000`;
  return ['env', `LD_LIBRARY_PATH=${libraries.join(':')}`, program('strace').path, ...options.split(' ')];
}
