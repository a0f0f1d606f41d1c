// The layouts of clause 1.3, and the population of clause 4.3.3.

import { C, CUSTOMERS, DISTRICTS, FIRST_NEW_ORDER, ITEMS, lastName, nuRand } from './inputs.ts';

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
/** In place of the time of the load, so that every target gets the same rows, and those of a trial can be told. */
const LOADED_AT = '2020-01-01 00:00:00';

/** A column's type, and how it is filled. */
type Columns = Record<string, [type: string, generator: object]>;

const [INT, SMALLINT, MONEY, RATE] = [
  'INT NOT NULL',
  'SMALLINT NOT NULL',
  'DECIMAL(12,2) NOT NULL',
  'DECIMAL(4,4) NOT NULL',
];
const DATE: Columns[string] = ['DATETIME NOT NULL', { value: LOADED_AT }];
const aString = (shortest: number, longest: number): Columns[string] => [
  `VARCHAR(${longest}) NOT NULL`,
  { string: [shortest, longest] },
];
const letters = (length: number): Columns[string] => [
  `CHAR(${length}) NOT NULL`,
  { string: length, alphabet: LETTERS },
];
const TAX: Columns[string] = [RATE, { decimal: ['0.0000', '0.2000'] }];

const address = (prefix: string): Columns => ({
  [`${prefix}_street_1`]: aString(10, 20),
  [`${prefix}_street_2`]: aString(10, 20),
  [`${prefix}_city`]: aString(10, 20),
  [`${prefix}_state`]: letters(2),
  [`${prefix}_zip`]: ['CHAR(9) NOT NULL', { digits: '####11111' }],
});

/** A tenth of items and of stock have ORIGINAL somewhere in their data. */
const ORIGINAL_VARS = {
  data: { string: [26, 50] },
  before: { expr: 'if(random(1, 10) = 1, random(0, length(:data) - 8), null)' },
};
const ORIGINAL_DATA: Columns[string] = [
  'VARCHAR(50) NOT NULL',
  {
    expr: "if(:before is null, :data, concat(left(:data, :before), 'ORIGINAL', substring(:data, :before + 9)))",
  },
];

function table(name: string, primaryKey: string | undefined, columns: Columns, rest: object) {
  const items = Object.entries(columns).map(([column, [type]]) => `${column} ${type}`);
  if (primaryKey) items.push(`PRIMARY KEY (${primaryKey})`);
  const generators = Object.entries(columns).map(([column, [, generator]]) => [column, generator]);
  return {
    [name]: {
      create: `CREATE TABLE ${name} (${items.join(', ')})`,
      columns: Object.fromEntries(generators),
      ...rest,
    },
  };
}

const warehouse = (rows: number) =>
  table(
    'warehouse',
    'w_id',
    {
      w_id: [INT, { sequence: 1 }],
      w_name: aString(6, 10),
      ...address('w'),
      w_tax: TAX,
      w_ytd: [MONEY, { expr: '300000.00' }],
    },
    { rows, reset: 'always' },
  );

const district = table(
  'district',
  'd_w_id, d_id',
  {
    d_id: [SMALLINT, { position: 1 }],
    d_w_id: [INT, { parent: 'w_id' }],
    d_name: aString(6, 10),
    ...address('d'),
    d_tax: TAX,
    d_ytd: [MONEY, { expr: '30000.00' }],
    d_next_o_id: [INT, { value: CUSTOMERS + 1 }],
  },
  { per: 'warehouse', rows: DISTRICTS, reset: 'always' },
);

const customer = table(
  'customer',
  'c_w_id, c_d_id, c_id',
  {
    c_id: [INT, { position: 1 }],
    c_d_id: [SMALLINT, { parent: 'd_id' }],
    c_w_id: [INT, { parent: 'd_w_id' }],
    c_first: aString(8, 16),
    c_middle: ['CHAR(2) NOT NULL', { value: 'OE' }],
    c_last: ['VARCHAR(16) NOT NULL', { expr: lastName(':name_number') }],
    ...address('c'),
    c_phone: ['CHAR(16) NOT NULL', { digits: '#'.repeat(16) }],
    c_since: DATE,
    c_credit: ['CHAR(2) NOT NULL', { choice: ['GC', 'BC'], weights: [9, 1] }],
    c_credit_lim: [MONEY, { expr: '50000.00' }],
    c_discount: [RATE, { decimal: ['0.0000', '0.5000'] }],
    c_balance: [MONEY, { expr: '-10.00' }],
    c_ytd_payment: [MONEY, { expr: '10.00' }],
    c_payment_cnt: [INT, { value: 1 }],
    c_delivery_cnt: [INT, { value: 0 }],
    c_data: aString(300, 500),
  },
  {
    per: 'district',
    rows: CUSTOMERS,
    vars: {
      place: { position: 0 },
      name_number: { expr: `if(:place < 1000, :place, ${nuRand(255, 0, 999, C.loadedName)})` },
    },
    indexes: { customer_by_name: 'c_w_id, c_d_id, c_last, c_first' },
    // Payments push the end of c_data out of the row, so they cannot be undone.
    reset: 'always',
  },
);

const history = table(
  'history',
  undefined,
  {
    h_c_id: [INT, { parent: 'c_id' }],
    h_c_d_id: [SMALLINT, { parent: 'c_d_id' }],
    h_c_w_id: [INT, { parent: 'c_w_id' }],
    h_d_id: [SMALLINT, { parent: 'c_d_id' }],
    h_w_id: [INT, { parent: 'c_w_id' }],
    h_date: DATE,
    h_amount: ['DECIMAL(6,2) NOT NULL', { expr: '10.00' }],
    h_data: aString(12, 24),
  },
  { per: 'customer', rows: 1, reset: { added: `h_date <> '${LOADED_AT}'` } },
);

const newOrder = table(
  'new_order',
  'no_w_id, no_d_id, no_o_id',
  {
    no_o_id: [INT, { position: FIRST_NEW_ORDER }],
    no_d_id: [SMALLINT, { parent: 'd_id' }],
    no_w_id: [INT, { parent: 'd_w_id' }],
  },
  { per: 'district', rows: CUSTOMERS - FIRST_NEW_ORDER + 1, reset: 'always' },
);

const orders = table(
  'orders',
  'o_w_id, o_d_id, o_id',
  {
    o_id: [INT, { position: 1 }],
    o_d_id: [SMALLINT, { parent: 'd_id' }],
    o_w_id: [INT, { parent: 'd_w_id' }],
    o_c_id: [INT, { position: 1, order: 'random' }],
    o_entry_d: DATE,
    o_carrier_id: ['SMALLINT', { expr: `if(:o_id < ${FIRST_NEW_ORDER}, random(1, 10), null)` }],
    o_ol_cnt: [SMALLINT, { children: 'order_line' }],
    o_all_local: [SMALLINT, { value: 1 }],
  },
  {
    per: 'district',
    rows: CUSTOMERS,
    indexes: { orders_by_customer: 'o_w_id, o_d_id, o_c_id, o_id' },
    reset: {
      added: `o_id > ${CUSTOMERS}`,
      changed: `o_id >= ${FIRST_NEW_ORDER} AND o_carrier_id IS NOT NULL`,
      set: 'o_carrier_id = NULL',
    },
  },
);

const orderLine = table(
  'order_line',
  'ol_w_id, ol_d_id, ol_o_id, ol_number',
  {
    ol_o_id: [INT, { parent: 'o_id' }],
    ol_d_id: [SMALLINT, { parent: 'o_d_id' }],
    ol_w_id: [INT, { parent: 'o_w_id' }],
    ol_number: [SMALLINT, { position: 1 }],
    ol_i_id: [INT, { int: [1, ITEMS] }],
    ol_supply_w_id: [INT, { parent: 'o_w_id' }],
    ol_delivery_d: ['DATETIME', { expr: `if(:ol_o_id < ${FIRST_NEW_ORDER}, '${LOADED_AT}', null)` }],
    ol_quantity: [SMALLINT, { value: 5 }],
    ol_amount: [
      'DECIMAL(6,2) NOT NULL',
      { expr: `if(:ol_o_id < ${FIRST_NEW_ORDER}, 0, random(1, 999999) * 0.01)` },
    ],
    ol_dist_info: letters(24),
  },
  {
    per: 'orders',
    rows: [5, 15],
    reset: {
      added: `ol_o_id > ${CUSTOMERS}`,
      changed: `ol_o_id >= ${FIRST_NEW_ORDER} AND ol_delivery_d IS NOT NULL`,
      set: 'ol_delivery_d = NULL',
    },
  },
);

const item = table(
  'item',
  'i_id',
  {
    i_id: [INT, { sequence: 1 }],
    i_im_id: [INT, { int: [1, 10_000] }],
    i_name: aString(14, 24),
    i_price: ['DECIMAL(5,2) NOT NULL', { decimal: ['1.00', '100.00'] }],
    i_data: ORIGINAL_DATA,
  },
  { rows: ITEMS, vars: ORIGINAL_VARS },
);

const stock = table(
  'stock',
  's_w_id, s_i_id',
  {
    s_i_id: [INT, { position: 1 }],
    s_w_id: [INT, { parent: 'w_id' }],
    s_quantity: [SMALLINT, { int: [10, 100] }],
    ...Object.fromEntries(
      Array.from({ length: DISTRICTS }, (_, index) => [
        `s_dist_${String(index + 1).padStart(2, '0')}`,
        letters(24),
      ]),
    ),
    s_ytd: [INT, { value: 0 }],
    s_order_cnt: [INT, { value: 0 }],
    s_remote_cnt: [INT, { value: 0 }],
    s_data: ORIGINAL_DATA,
  },
  {
    per: 'warehouse',
    rows: ITEMS,
    vars: ORIGINAL_VARS,
    // An order lowers the quantity round and round the 91 values from 10 to 100, and s_ytd says how far.
    reset: {
      changed: 's_order_cnt > 0',
      set: 's_quantity = MOD(s_quantity - 10 + s_ytd, 91) + 10, s_ytd = 0, s_order_cnt = 0, s_remote_cnt = 0',
    },
  },
);

export const tpccTables = (warehouses: number) => ({
  ...warehouse(warehouses),
  ...district,
  ...customer,
  ...history,
  ...newOrder,
  ...orders,
  ...orderLine,
  ...item,
  ...stock,
});
