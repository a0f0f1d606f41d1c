// Derived from TPC-C, revision 5.11. It is written as the options of a sql workload, and so uses nothing that users lack.

import type * as z from 'zod';
import { closed, toggle, whole } from '../../base/input/fields.ts';
import { formatCount, plural } from '../../base/text/format.ts';
import { sqlOptions, sqlPlan } from '../custom/sql.ts';
import { isolationInput } from '../custom/sql-operation.ts';
import { defineWorkload, type PlanWarning } from '../plan.ts';
import { CONDITIONS } from './conditions.ts';
import { delivery } from './delivery.ts';
import type { Transaction } from './inputs.ts';
import { newOrder } from './new-order.ts';
import { orderStatus } from './order-status.ts';
import { payment } from './payment.ts';
import { stockLevel } from './stock-level.ts';
import { tpccTables } from './tables.ts';

/** Clause 4.2.2. */
const TERMINALS_A_WAREHOUSE = 10;

const options = closed({
  warehouses: whole(1, 30_000).default(10).describe('Warehouses to load, of about 500,000 rows each'),
  waitTimes: toggle.default(false).describe("Pause for the specification's keying and think times"),
  allWarehouses: toggle
    .default(false)
    .describe('With fewer connections than warehouses, let each serve several'),
  isolation: isolationInput.default('repeatable-read').describe('The isolation level'),
  dbPsMode: sqlOptions.shape.dbPsMode,
});
type TpccOptions = z.output<typeof options>;

/** Clauses 5.2.3, 5.5.1.5 and 5.5.1.6. */
const sharesOf = (warehouses: number) => ({
  'new_order in the mix': { count: 'new_order', min: 0, max: 0.45 },
  'payment in the mix': { count: 'payment', min: 0.43, max: 1 },
  'order_status in the mix': { count: 'order_status', min: 0.04, max: 1 },
  'delivery in the mix': { count: 'delivery', min: 0.04, max: 1 },
  'stock_level in the mix': { count: 'stock_level', min: 0.04, max: 1 },
  'new orders rolled back': { count: 'rollbacks', among: 'new_order', min: 0.009, max: 0.011 },
  'lines an order': { count: 'order_lines', among: 'new_order', min: 9.5, max: 10.5 },
  ...(warehouses > 1 && {
    'remote order lines': { count: 'remote_lines', among: 'order_lines', min: 0.0095, max: 0.0105 },
    'remote payments': { count: 'remote_payments', among: 'payment', min: 0.14, max: 0.16 },
  }),
  'payments by last name': { count: 'payments_by_name', among: 'payment', min: 0.57, max: 0.63 },
  'order statuses by last name': { count: 'statuses_by_name', among: 'order_status', min: 0.57, max: 0.63 },
  'deliveries that skipped a district': { count: 'skipped_deliveries', among: 'delivery', min: 0, max: 0.01 },
});

function homeWarehouse({ warehouses, allWarehouses }: TpccOptions): string {
  const first = `(connection() - 1) % ${warehouses} + 1`;
  if (!allWarehouses) return first;
  return `${first} + connections() * random(0, greatest(${warehouses} - connection(), 0) div connections())`;
}

/** What a user would write under `with`, to get the same from the sql workload. */
export function asSqlOptions(chosen: TpccOptions): object {
  const { warehouses, waitTimes, isolation, dbPsMode } = chosen;
  // The times are in seconds, from clause 5.2.5.7.
  const operation = (transaction: Transaction, weight: number, keying: number, meanThinking: number) => ({
    ...transaction,
    weight,
    transaction: true,
    keepVars: true,
    ...(waitTimes && { thinkTime: `${keying}s`, randomThinkTime: `${meanThinking}s` }),
  });
  return {
    tables: tpccTables(warehouses),
    vars: { w_id: { expr: homeWarehouse(chosen) } },
    operations: {
      new_order: operation(newOrder(warehouses), 45, 18, 12),
      payment: operation(payment(warehouses), 43, 3, 12),
      order_status: operation(orderStatus, 4, 2, 10),
      delivery: operation(delivery, 4, 2, 5),
      stock_level: operation(stockLevel(warehouses), 4, 2, 5),
    },
    invariants: CONDITIONS,
    shares: sharesOf(warehouses),
    isolation,
    dbPsMode,
  };
}

function fewWarehouses(warehouses: number): PlanWarning {
  const terminals = warehouses * TERMINALS_A_WAREHOUSE;
  return {
    code: 'few_warehouses',
    message: `There are too few warehouses for the connections: TPC-C has ${formatCount(terminals)} terminals for ${plural(warehouses, 'warehouse')}. More of them queue for the same warehouse and district rows, so this measures lock waits. Load a warehouse for every ${TERMINALS_A_WAREHOUSE} connections, or more.`,
    aboveConnections: terminals,
  };
}

export const tpccWorkload = defineWorkload({
  name: 'tpcc',
  summary: 'Orders, payments and deliveries, derived from TPC-C. It checks its own consistency',
  options,
  plan: (chosen) => ({
    ...sqlPlan(sqlOptions.parse(asSqlOptions(chosen))),
    newOrderOperation: 'new_order',
    warnings: [fewWarehouses(chosen.warehouses)],
  }),
});
