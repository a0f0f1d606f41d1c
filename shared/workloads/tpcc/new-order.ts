// Clause 2.4.

import { C, CUSTOMER_NUMBER, DISTRICTS, ITEMS, nuRand, otherWarehouse, type Transaction } from './inputs.ts';

const UNUSED_ITEM = ITEMS + 1;

const DIST_INFO = `CASE :d_id ${Array.from(
  { length: DISTRICTS },
  (_, index) => `WHEN ${index + 1} THEN s_dist_${String(index + 1).padStart(2, '0')}`,
).join(' ')} END`;

const orderLine = [
  { sql: 'SELECT i_price, i_name, i_data FROM item WHERE i_id = :i_id', capture: { i_price: 'i_price' } },
  { if: ':i_price is null', steps: [{ count: { rollbacks: 1 } }, { rollback: true }] },
  {
    sql: `SELECT s_quantity, ${DIST_INFO} AS s_dist, s_data FROM stock WHERE s_w_id = :supply_w_id AND s_i_id = :i_id FOR UPDATE`,
    capture: { s_quantity: 's_quantity', s_dist: 's_dist' },
  },
  {
    set: {
      s_quantity: ':s_quantity - :quantity + if(:s_quantity - :quantity >= 10, 0, 91)',
      amount: ':quantity * :i_price',
    },
  },
  'UPDATE stock SET s_quantity = :s_quantity, s_ytd = s_ytd + :quantity, s_order_cnt = s_order_cnt + 1, s_remote_cnt = s_remote_cnt + :is_remote WHERE s_w_id = :supply_w_id AND s_i_id = :i_id',
  'INSERT INTO order_line (ol_o_id, ol_d_id, ol_w_id, ol_number, ol_i_id, ol_supply_w_id, ol_delivery_d, ol_quantity, ol_amount, ol_dist_info) VALUES (:o_id, :d_id, :w_id, :ol_number, :i_id, :supply_w_id, NULL, :quantity, :amount, :s_dist)',
];

export const newOrder = (warehouses: number): Transaction => ({
  vars: {
    d_id: { int: [1, DISTRICTS] },
    c_id: { expr: CUSTOMER_NUMBER },
    ol_cnt: { int: [5, 15] },
    rbk: { int: [1, 100] },
    lines: {
      rows: ':ol_cnt',
      as: 'line',
      of: {
        i_id: { expr: `if(:rbk = 1 and :line = :ol_cnt, ${UNUSED_ITEM}, ${nuRand(8191, 1, ITEMS, C.item)})` },
        supply_w_id: { expr: `if(random(1, 100) > 1, :w_id, ${otherWarehouse(warehouses)})` },
        is_remote: { expr: ':supply_w_id <> :w_id' },
        quantity: { int: [1, 10] },
      },
    },
    remote_lines: { expr: 'sum(lines.is_remote)' },
    all_local: { expr: ':remote_lines = 0' },
  },
  steps: [
    { count: { order_lines: ':ol_cnt', remote_lines: ':remote_lines' } },
    'SELECT w_tax FROM warehouse WHERE w_id = :w_id',
    {
      sql: 'SELECT d_next_o_id, d_tax FROM district WHERE d_w_id = :w_id AND d_id = :d_id FOR UPDATE',
      capture: { o_id: 'd_next_o_id' },
    },
    'UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = :w_id AND d_id = :d_id',
    'SELECT c_discount, c_last, c_credit FROM customer WHERE c_w_id = :w_id AND c_d_id = :d_id AND c_id = :c_id',
    'INSERT INTO orders (o_id, o_d_id, o_w_id, o_c_id, o_entry_d, o_carrier_id, o_ol_cnt, o_all_local) VALUES (:o_id, :d_id, :w_id, :c_id, CURRENT_TIMESTAMP, NULL, :ol_cnt, :all_local)',
    'INSERT INTO new_order (no_o_id, no_d_id, no_w_id) VALUES (:o_id, :d_id, :w_id)',
    { forEach: 'lines', as: 'ol_number', steps: orderLine },
  ],
});
