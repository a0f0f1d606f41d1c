// What the population and the transactions have in common. Clause numbers are those of TPC-C, revision 5.11.

import type * as z from 'zod';
import type { operationInput } from '../custom/sql-operation.ts';

export type Transaction = Omit<z.input<typeof operationInput>, 'steps'> & { steps: unknown[] };

export const [DISTRICTS, CUSTOMERS, ITEMS] = [10, 3000, 100_000];
/** In each district, the orders from this one on are loaded as not yet delivered. */
export const FIRST_NEW_ORDER = 2101;

/**
 * NURand's run-time constants (2.1.6). They are fixed, so that every worker and every trial has the same hot rows.
 * The two for last names must differ by 65 to 119, and not by 96 or 112.
 */
export const C = { loadedName: 61, name: 144, customer: 587, item: 4231 };

/** Clause 2.1.6. */
export const nuRand = (a: number, low: number, high: number, c: number): string =>
  `((random(0, ${a}) | random(${low}, ${high})) + ${c}) % ${high - low + 1} + ${low}`;

export const CUSTOMER_NUMBER = nuRand(1023, 1, CUSTOMERS, C.customer);

const SYLLABLES = "'BAR', 'OUGHT', 'ABLE', 'PRI', 'PRES', 'ESE', 'ANTI', 'CALLY', 'ATION', 'EING'";

/** Clause 4.3.2.3, for a variable that holds 0 to 999. */
export const lastName = (number: string): string =>
  `concat(${[`${number} div 100`, `${number} div 10 % 10`, `${number} % 10`].map((digit) => `elt(${digit} + 1, ${SYLLABLES})`).join(', ')})`;

/** Any warehouse but the home one. With only one, that one. */
export const otherWarehouse = (warehouses: number): string =>
  warehouses === 1 ? ':w_id' : `(:w_id + random(0, ${warehouses - 2})) % ${warehouses} + 1`;

/** 60% of customers are named by their last name, and the others by their number (2.5.1.2 and 2.6.1.2). */
export const CUSTOMER_INPUTS = {
  by_name: { expr: 'random(1, 100) <= 60' },
  name_number: { expr: nuRand(255, 0, 999, C.name) },
  c_last: { expr: `if(:by_name, ${lastName(':name_number')}, null)` },
  c_number: { expr: CUSTOMER_NUMBER },
};

/** Sets :c_id. Of those who share a last name, it takes the middle one by first name, rounding up. */
export const findCustomer = (warehouse: string, district: string) => ({
  if: ':by_name',
  steps: [
    {
      sql: `SELECT c_id FROM customer WHERE c_w_id = ${warehouse} AND c_d_id = ${district} AND c_last = :c_last ORDER BY c_first`,
      capture: { c_id: 'c_id' },
      rows: 'namesakes',
    },
    { set: { c_id: 'namesakes[(count(namesakes) + 1) div 2].c_id' } },
  ],
  else: [{ set: { c_id: ':c_number' } }],
});
