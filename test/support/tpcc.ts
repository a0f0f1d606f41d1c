// The consistency conditions of TPC-C's clause 3.3.2, written apart from the workload's own: joins, where it has sums.

export const TPCC_TABLES = [
  'warehouse',
  'district',
  'customer',
  'history',
  'new_order',
  'orders',
  'order_line',
  'item',
  'stock',
];

const ORDERS = 'FROM orders WHERE (o_w_id, o_d_id) = (d_w_id, d_id)';
const WAITING = 'FROM new_order WHERE (no_w_id, no_d_id) = (d_w_id, d_id)';
const LINES = 'FROM order_line WHERE (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)';
const DELIVERED = `COALESCE((SELECT SUM(ol_amount) FROM orders STRAIGHT_JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
  WHERE (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id) AND ol_delivery_d IS NOT NULL), 0)`;

/** What must be true of every row of a table. */
const CONDITIONS = [
  ['warehouse', 'w_ytd = (SELECT SUM(d_ytd) FROM district WHERE d_w_id = w_id)'],
  [
    'district',
    `d_next_o_id - 1 = (SELECT MAX(o_id) ${ORDERS}) AND d_next_o_id - 1 = (SELECT MAX(no_o_id) ${WAITING})`,
  ],
  ['district', `(SELECT MAX(no_o_id) - MIN(no_o_id) + 1 = COUNT(*) ${WAITING})`],
  [
    'district',
    `(SELECT SUM(o_ol_cnt) ${ORDERS}) = (SELECT COUNT(*) FROM order_line WHERE (ol_w_id, ol_d_id) = (d_w_id, d_id))`,
  ],
  [
    'orders LEFT JOIN new_order ON (no_w_id, no_d_id, no_o_id) = (o_w_id, o_d_id, o_id)',
    '(o_carrier_id IS NULL) <> (no_o_id IS NULL)',
  ],
  ['orders', `o_ol_cnt = (SELECT COUNT(*) ${LINES})`],
  [
    'orders',
    `(SELECT COUNT(ol_delivery_d) = CASE WHEN o_carrier_id IS NULL THEN 0 ELSE COUNT(*) END ${LINES})`,
  ],
  ['warehouse', 'w_ytd = (SELECT SUM(h_amount) FROM history WHERE h_w_id = w_id)'],
  ['district', 'd_ytd = (SELECT SUM(h_amount) FROM history WHERE (h_w_id, h_d_id) = (d_w_id, d_id))'],
  [
    '(SELECT h_c_w_id w, h_c_d_id d, h_c_id c, SUM(h_amount) paid FROM history GROUP BY 1, 2, 3) h STRAIGHT_JOIN customer ON (c_w_id, c_d_id, c_id) = (w, d, c)',
    `c_balance = ${DELIVERED} - paid`,
  ],
  [
    'district',
    `(SELECT COUNT(*) ${ORDERS}) - (SELECT COUNT(*) ${WAITING}) = 2100 + (SELECT SUM(c_delivery_cnt) FROM customer WHERE (c_w_id, c_d_id) = (d_w_id, d_id))`,
  ],
  ['customer', `c_balance + c_ytd_payment = ${DELIVERED}`],
];

/** By their numbers. `join` is how the server is told to join in the order given, if it can be. */
export async function brokenConditions(
  query: (sql: string) => Promise<unknown>,
  join: string,
): Promise<number[]> {
  const broken = [];
  for (const [index, [table, condition]] of CONDITIONS.entries()) {
    const sql = `SELECT MIN(CASE WHEN ${condition} THEN 1 ELSE 0 END) AS holds FROM ${table}`;
    const [{ holds }] = await query(sql.replaceAll('STRAIGHT_JOIN', join));
    if (Number(holds) !== 1) broken.push(index + 1);
  }
  return broken;
}
