// Refuses, before anything changes, the variables that a server would not take.

import { unique } from '../../../shared/base/group-by.ts';
import type { JobSpec } from '../../../shared/contract/job.ts';
import { isRdsHost } from '../../../shared/contract/targets/address.ts';
import { setupsOf, variablesOf } from '../../../shared/planning/setups.ts';
import type { Services } from '../../../shared/store/store.ts';
import type { SqlServer } from '../protocols/protocol.ts';
import { groupsFor } from './globals.ts';

/** Gives those that are session variables. */
export async function checkVariables(
  server: SqlServer,
  spec: JobSpec,
  context: Services & { signal: AbortSignal },
): Promise<string[]> {
  const [setups, { target }] = [setupsOf(spec), server];
  const byScope: Record<'session' | 'global', string[]> = { session: [], global: [] };
  for (const name of variablesOf(setups)) {
    const values = unique(setups.flatMap(({ set }) => set[name] ?? []));
    // A connection each, since one variable could change how the next is answered.
    const scope = await server.withConnection(context.signal, (db) =>
      db.scopeOf(name, values, !isRdsHost(target.host)),
    );
    byScope[scope].push(name);
  }
  if (byScope.global.length > 0 && isRdsHost(target.host))
    await groupsFor(context, target).find(target.host, byScope.global);
  return byScope.session;
}
