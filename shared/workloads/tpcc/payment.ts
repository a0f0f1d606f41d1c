// Clause 2.5.

import { CUSTOMER_INPUTS, DISTRICTS, findCustomer, otherWarehouse, type Transaction } from './inputs.ts';

const THE_CUSTOMER = 'c_w_id = :c_w_id AND c_d_id = :c_d_id AND c_id = :c_id';
const PAY =
  'c_balance = c_balance - :amount, c_ytd_payment = c_ytd_payment + :amount, c_payment_cnt = c_payment_cnt + 1';

export const payment = (warehouses: number): Transaction => ({
  vars: {
    d_id: { int: [1, DISTRICTS] },
    c_w_id: { expr: `if(random(1, 100) <= 85, :w_id, ${otherWarehouse(warehouses)})` },
    c_d_id: { expr: `if(:c_w_id = :w_id, :d_id, random(1, ${DISTRICTS}))` },
    ...CUSTOMER_INPUTS,
    amount: { decimal: ['1.00', '5000.00'] },
  },
  steps: [
    { count: { remote_payments: ':c_w_id <> :w_id', payments_by_name: ':by_name' } },
    'UPDATE warehouse SET w_ytd = w_ytd + :amount WHERE w_id = :w_id',
    {
      sql: 'SELECT w_name, w_street_1, w_street_2, w_city, w_state, w_zip FROM warehouse WHERE w_id = :w_id',
      capture: { w_name: 'w_name' },
    },
    'UPDATE district SET d_ytd = d_ytd + :amount WHERE d_w_id = :w_id AND d_id = :d_id',
    {
      sql: 'SELECT d_name, d_street_1, d_street_2, d_city, d_state, d_zip FROM district WHERE d_w_id = :w_id AND d_id = :d_id',
      capture: { d_name: 'd_name' },
    },
    findCustomer(':c_w_id', ':c_d_id'),
    {
      sql: `SELECT c_credit, c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone, c_since, c_credit_lim, c_discount, c_balance FROM customer WHERE ${THE_CUSTOMER} FOR UPDATE`,
      capture: { c_credit: 'c_credit' },
    },
    {
      if: ":c_credit = 'BC'",
      steps: [
        // A plain read could see an older row than the one that is locked.
        {
          sql: `SELECT c_data FROM customer WHERE ${THE_CUSTOMER} FOR UPDATE`,
          capture: { c_data: 'c_data' },
        },
        {
          set: {
            c_data:
              "left(concat(:c_id, ' ', :c_d_id, ' ', :c_w_id, ' ', :d_id, ' ', :w_id, ' ', :amount, ' ', :c_data), 500)",
          },
        },
        `UPDATE customer SET ${PAY}, c_data = :c_data WHERE ${THE_CUSTOMER}`,
      ],
      else: [`UPDATE customer SET ${PAY} WHERE ${THE_CUSTOMER}`],
    },
    { set: { h_data: "concat(:w_name, '    ', :d_name)" } },
    'INSERT INTO history (h_c_id, h_c_d_id, h_c_w_id, h_d_id, h_w_id, h_date, h_amount, h_data) VALUES (:c_id, :c_d_id, :c_w_id, :d_id, :w_id, CURRENT_TIMESTAMP, :amount, :h_data)',
  ],
});
