import { invalid } from '../../base/errors.ts';
import { closed, toggle } from '../../base/input/fields.ts';
import { verbOf } from '../../base/sql/code.ts';
import { inTransaction, type Plan, type PlanStep } from '../plan.ts';
import { defineWorkload, type Workload } from '../workload.ts';
import { pointSelects, readOptions, reads, writeOptions, writes } from './oltp-steps.ts';
import { type SbtestOptions, sbtestOptions, sbtestTables } from './sbtest.ts';

const transactional = {
  ...sbtestOptions.shape,
  skipTrx: toggle.default(false).describe('Send no BEGIN and COMMIT'),
};

export function oltpPlan(
  name: string,
  options: SbtestOptions & { skipTrx?: boolean },
  steps: PlanStep[],
): Plan {
  if (steps.length === 0) throw invalid('These options leave the workload with no statement to run.');
  const readOnly = steps.every(({ sql }) => verbOf(sql[0] ?? '') === 'SELECT');
  return {
    protocol: 'mysql',
    tables: sbtestTables(options),
    operations: [
      { name, weight: 1, readOnly, steps: options.skipTrx === false ? inTransaction(steps) : steps },
    ],
    prepared: options.dbPsMode === 'auto',
  };
}

export const oltpWorkloads: Workload[] = [
  defineWorkload({
    name: 'oltp_read_write',
    summary: 'A transaction of 14 reads and 4 writes',
    options: closed({ ...transactional, ...readOptions.shape, ...writeOptions.shape }),
    plan: (options) => oltpPlan('read_write', options, [...reads(options), ...writes(options)]),
  }),
  defineWorkload({
    name: 'oltp_read_only',
    summary: 'A transaction of 10 point selects and 4 range selects',
    options: closed({ ...transactional, ...readOptions.shape }),
    plan: (options) => oltpPlan('read_only', options, reads(options)),
  }),
  defineWorkload({
    name: 'oltp_write_only',
    summary: 'A transaction of two updates, a delete and an insert',
    options: closed({ ...transactional, ...writeOptions.shape }),
    plan: (options) => oltpPlan('write_only', options, writes(options)),
  }),
  defineWorkload({
    name: 'oltp_point_select',
    summary: 'One select by primary key',
    options: closed(sbtestOptions.shape),
    plan: (options) => oltpPlan('point_select', options, pointSelects(options, 1)),
  }),
];
