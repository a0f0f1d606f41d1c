// Clause 2.6.

import { CUSTOMER_INPUTS, DISTRICTS, findCustomer, type Transaction } from './inputs.ts';

export const orderStatus: Transaction = {
  vars: { d_id: { int: [1, DISTRICTS] }, ...CUSTOMER_INPUTS },
  steps: [
    { count: { statuses_by_name: ':by_name' } },
    findCustomer(':w_id', ':d_id'),
    'SELECT c_balance, c_first, c_middle, c_last FROM customer WHERE c_w_id = :w_id AND c_d_id = :d_id AND c_id = :c_id',
    {
      sql: 'SELECT o_id, o_entry_d, o_carrier_id FROM orders WHERE o_w_id = :w_id AND o_d_id = :d_id AND o_c_id = :c_id ORDER BY o_id DESC LIMIT 1',
      capture: { o_id: 'o_id' },
    },
    'SELECT ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_delivery_d FROM order_line WHERE ol_w_id = :w_id AND ol_d_id = :d_id AND ol_o_id = :o_id',
  ],
};
