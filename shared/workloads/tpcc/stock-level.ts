// Clause 2.8.

import { DISTRICTS, type Transaction } from './inputs.ts';

export const stockLevel = (warehouses: number): Transaction => ({
  vars: {
    // Each of a warehouse's ten terminals keeps to a district of its own.
    d_id: { expr: `(connection() - 1) div ${warehouses} % ${DISTRICTS} + 1` },
    threshold: { int: [10, 20] },
  },
  steps: [
    {
      sql: 'SELECT d_next_o_id FROM district WHERE d_w_id = :w_id AND d_id = :d_id',
      capture: { next_o_id: 'd_next_o_id' },
    },
    { set: { first_o_id: ':next_o_id - 20' } },
    'SELECT COUNT(DISTINCT s_i_id) AS low_stock FROM order_line JOIN stock ON s_w_id = ol_w_id AND s_i_id = ol_i_id WHERE ol_w_id = :w_id AND ol_d_id = :d_id AND ol_o_id >= :first_o_id AND ol_o_id < :next_o_id AND s_quantity < :threshold',
  ],
});
