// What to tell people of changes that are still on a server.

import { DIALECTS } from '../base/sql/dialects.ts';
import type { Unrestored } from '../contract/setups.ts';
import { dialectOf } from '../contract/targets/protocols.ts';
import type { WayBack } from '../store/way-back-store.ts';

export function statementsOf({ target, globals, group, applied }: WayBack): string[] {
  const inGroup = ([name, value]: [string, string | null]): string =>
    `aws rds ${value === null ? 'reset' : 'modify'}-db-parameter-group --db-parameter-group-name ${group?.name} --parameters 'ParameterName=${name},${value === null ? '' : `ParameterValue="${value}",`}ApplyMethod=immediate'`;
  const variables = group
    ? Object.entries(group.parameters).map(inGroup)
    : Object.entries(globals).map(([name, value]) => DIALECTS[dialectOf(target)].setGlobal(name, value));
  return [...variables, ...(applied?.revert.filter((_, index) => !applied.reverted.includes(index)) ?? [])];
}

export function unrestoredOf(wayBack: WayBack): Unrestored {
  const {
    jobId: job,
    target: { name: target },
    problem,
  } = wayBack;
  const statements = statementsOf(wayBack);
  const remedy = statements.length
    ? `Run "dbswarm target restore ${target}", or these yourself: ${statements.join('; ')};`
    : `Mend that by hand, and then run "dbswarm target restore ${target}".`;
  const message = [`Target ${target} is NOT as it was before job ${job}.`, problem, remedy]
    .filter(Boolean)
    .join(' ');
  return { target, job, statements, message };
}
