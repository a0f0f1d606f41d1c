// Clause 2.7, with all ten districts in one transaction.

import { DISTRICTS, type Transaction } from './inputs.ts';

const THE_ORDER = 'o_w_id = :w_id AND o_d_id = :d_id AND o_id = :o_id';
const ITS_LINES = 'ol_w_id = :w_id AND ol_d_id = :d_id AND ol_o_id = :o_id';

// Rows are updated before they are read, since the order may be newer than the transaction's snapshot.
const deliver = [
  'DELETE FROM new_order WHERE no_w_id = :w_id AND no_d_id = :d_id AND no_o_id = :o_id',
  `UPDATE orders SET o_carrier_id = :carrier_id WHERE ${THE_ORDER}`,
  { sql: `SELECT o_c_id FROM orders WHERE ${THE_ORDER}`, capture: { c_id: 'o_c_id' } },
  `UPDATE order_line SET ol_delivery_d = CURRENT_TIMESTAMP WHERE ${ITS_LINES}`,
  { sql: `SELECT SUM(ol_amount) AS total FROM order_line WHERE ${ITS_LINES}`, capture: { total: 'total' } },
  'UPDATE customer SET c_balance = c_balance + :total, c_delivery_cnt = c_delivery_cnt + 1 WHERE c_w_id = :w_id AND c_d_id = :d_id AND c_id = :c_id',
];

export const delivery: Transaction = {
  vars: { carrier_id: { int: [1, 10] } },
  steps: [
    {
      repeat: DISTRICTS,
      as: 'd_id',
      steps: [
        {
          sql: 'SELECT no_o_id FROM new_order WHERE no_w_id = :w_id AND no_d_id = :d_id ORDER BY no_o_id LIMIT 1 FOR UPDATE',
          capture: { o_id: 'no_o_id' },
        },
        { if: ':o_id is null', set: { has_skipped: 1 }, else: deliver },
      ],
    },
    { count: { skipped_deliveries: ':has_skipped' } },
  ],
};
