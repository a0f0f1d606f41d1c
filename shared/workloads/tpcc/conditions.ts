// The consistency conditions of clause 3.3.2, each as a query for the rows that break it.

import { FIRST_NEW_ORDER } from './inputs.ts';

type Part = [from: string, key: string, amount: string];

/**
 * The keys whose amounts do not add up to 0 over the parts. This needs no index and no join, and it also finds a key
 * that one table lacks.
 */
function unbalanced(keys: string, ...parts: Part[]): string {
  const names = keys.split(', ');
  const selects = parts.map(([from, key, amount]) => {
    const named = key.split(', ').map((column, at) => `${column} AS ${names[at]}`);
    return `SELECT ${named.join(', ')}, ${amount} AS amount FROM ${from} GROUP BY ${key}`;
  });
  return `SELECT ${keys}, SUM(amount) AS difference FROM (${selects.join(' UNION ALL ')}) parts GROUP BY ${keys} HAVING SUM(amount) <> 0`;
}

const [W, D, O, CUSTOMER] = ['w_id', 'w_id, d_id', 'w_id, d_id, o_id', 'w_id, d_id, c_id'];
const W_YTD: Part = ['warehouse', 'w_id', 'SUM(w_ytd)'];
const LAST_ORDER: Part = ['district', 'd_w_id, d_id', 'MAX(d_next_o_id) - 1'];
const ITS_ORDER = 'o_w_id = ol_w_id AND o_d_id = ol_d_id AND o_id = ol_o_id';
const DELIVERED: Part = [
  `order_line JOIN orders ON ${ITS_ORDER} WHERE ol_delivery_d IS NOT NULL`,
  'o_w_id, o_d_id, o_c_id',
  '-SUM(ol_amount)',
];

export const CONDITIONS = {
  'condition 1: w_ytd is the sum of d_ytd': unbalanced(W, W_YTD, ['district', 'd_w_id', '-SUM(d_ytd)']),
  'condition 2: d_next_o_id follows the last order': `${unbalanced(D, LAST_ORDER, ['orders', 'o_w_id, o_d_id', '-MAX(o_id)'])} UNION ALL SELECT d_w_id, d_id, d_next_o_id - 1 - last_id FROM district JOIN (SELECT no_w_id, no_d_id, MAX(no_o_id) AS last_id FROM new_order GROUP BY no_w_id, no_d_id) waiting ON no_w_id = d_w_id AND no_d_id = d_id WHERE d_next_o_id - 1 <> last_id`,
  'condition 3: new orders have no gaps':
    'SELECT no_w_id, no_d_id FROM new_order GROUP BY no_w_id, no_d_id HAVING MAX(no_o_id) - MIN(no_o_id) + 1 <> COUNT(*)',
  "condition 4: o_ol_cnt adds up to a district's lines": unbalanced(
    D,
    ['orders', 'o_w_id, o_d_id', 'SUM(o_ol_cnt)'],
    ['order_line', 'ol_w_id, ol_d_id', '-COUNT(*)'],
  ),
  'condition 5: new orders are those with no carrier': unbalanced(
    O,
    ['orders WHERE o_carrier_id IS NULL', 'o_w_id, o_d_id, o_id', 'COUNT(*)'],
    ['new_order', 'no_w_id, no_d_id, no_o_id', '-COUNT(*)'],
  ),
  "condition 6: o_ol_cnt counts an order's lines": `SELECT o_w_id, o_d_id, o_id FROM orders WHERE o_ol_cnt <> (SELECT COUNT(*) FROM order_line WHERE ${ITS_ORDER})`,
  'condition 7: delivered lines are those with a carrier': `SELECT ol_w_id, ol_d_id, ol_o_id, ol_number FROM order_line JOIN orders ON ${ITS_ORDER} WHERE (ol_delivery_d IS NULL) <> (o_carrier_id IS NULL)`,
  'condition 8: w_ytd is the sum of h_amount': unbalanced(W, W_YTD, ['history', 'h_w_id', '-SUM(h_amount)']),
  'condition 9: d_ytd is the sum of h_amount': unbalanced(
    D,
    ['district', 'd_w_id, d_id', 'SUM(d_ytd)'],
    ['history', 'h_w_id, h_d_id', '-SUM(h_amount)'],
  ),
  'condition 10: c_balance is deliveries less payments': unbalanced(
    CUSTOMER,
    ['customer', 'c_w_id, c_d_id, c_id', 'SUM(c_balance)'],
    DELIVERED,
    ['history', 'h_c_w_id, h_c_d_id, h_c_id', 'SUM(h_amount)'],
  ),
  // As written, it holds only before any delivery. Each one since is in some customer's c_delivery_cnt.
  'condition 11: 2,100 orders are delivered, and those since': unbalanced(
    D,
    ['orders', 'o_w_id, o_d_id', `COUNT(*) - ${FIRST_NEW_ORDER - 1}`],
    ['new_order', 'no_w_id, no_d_id', '-COUNT(*)'],
    ['customer', 'c_w_id, c_d_id', '-SUM(c_delivery_cnt)'],
  ),
  'condition 12: c_balance and c_ytd_payment add up to deliveries': unbalanced(
    CUSTOMER,
    ['customer', 'c_w_id, c_d_id, c_id', 'SUM(c_balance + c_ytd_payment)'],
    DELIVERED,
  ),
};
