import { expect, it } from 'vitest';
import { checkRoom } from '../../../functions/worker/protocols/sql/preflight.ts';
import { parseTarget } from '../../../shared/contract/targets/parse-target.ts';
import { describePlan } from '../../../shared/planning/dry-run.ts';
import { planJob } from '../../../shared/planning/job-plan.ts';
import { parseJobSpec } from '../../../shared/planning/job-spec.ts';
import { PROFILE } from '../../support/aws/plain-host.ts';

const RDS_PROXY = 'shop.proxy-c1a2b3.us-east-1.rds.amazonaws.com';
const SMALL_SERVER = {
  maxConnections: 60,
  connectionsInUse: 0,
  maxUserConnections: null,
  maxPreparedStatements: null,
};

function planOn(host: string, dbPsMode: string, pooled?: boolean) {
  const { target } = parseTarget('db', { url: `mysql://u@${host}/d`, pooled });
  const spec = parseJobSpec({ targets: 'db', workloads: [{ use: 'oltp_read_only', with: { dbPsMode } }] });
  const plan = planJob({ spec, targets: [target], host: PROFILE });
  return {
    warnings: describePlan(plan).warnings,
    fit: () => checkRoom(target, plan.variants[0], 500, SMALL_SERVER),
  };
}

it.each([
  [RDS_PROXY, 'disable', undefined],
  [`reader.endpoint.${RDS_PROXY.slice(5)}`, 'disable', undefined],
  ['proxysql.internal', 'auto', true],
])("lets %s take more connections than its server's max_connections", (host, dbPsMode, pooled) => {
  const { fit, warnings } = planOn(host, dbPsMode, pooled);
  expect(fit).not.toThrow();
  expect(warnings).toEqual([]);
});

it('says that prepared statements pin RDS Proxy, and then holds it to that limit', () => {
  const { fit, warnings } = planOn(RDS_PROXY, 'auto');
  expect(fit).toThrow('unless dbPsMode is disable');
  expect(warnings).toEqual([{ code: 'proxy_pinned', message: expect.stringContaining('db pools nothing') }]);
});

it('takes an instance for no proxy, whatever its name, and names the flag for one that it cannot know', () => {
  expect(planOn('proxy-test.c1a2b3.us-east-1.rds.amazonaws.com', 'disable').fit).toThrow('--pooled');
});
