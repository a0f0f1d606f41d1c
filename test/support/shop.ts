// A small application, whose traffic a real server logs.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Random } from '../../functions/worker/values/random.ts';
import { ROOT } from './cli.ts';
import type { Database } from './database.ts';

/** A new database with the shop's tables and rows. */
export async function openShop(database: Database) {
  const account = await database.account();
  const sql = async (...statements: string[]) => {
    const connection = await database.connect(account.name);
    for (const statement of statements) await connection.query(statement);
    await connection.end();
  };
  await sql(...readFileSync(join(ROOT, 'examples/replay/shop.sql'), 'utf8').split(/;\n/).filter(Boolean));
  return { ...account, database, sql };
}

export type Shop = Awaited<ReturnType<typeof openShop>>;

/** By the name that each should get, how often `visit` runs it. */
export const READS = {
  select_orders_by_customer_id: 300,
  select_products_by_id: 200,
  select_customers_by_email: 150,
  select_products_by_category: 100,
  select_order_items_by_order_id: 100,
  select_customers_by_id: 50,
  select_orders_by_created_at: 50,
  select_products: 50,
};
export const CHECKOUTS = 60;

/** With `isReserved`, a statement names its column as MySQL 8.4 no longer allows. */
export async function visit({ database, name }: Shop, { isReserved = false } = {}) {
  const random = new Random('shop');
  const upTo = (most: number) => 1 + Math.floor(random.uniform() * most);
  const texts: Record<keyof typeof READS, () => string> = {
    select_orders_by_customer_id: () =>
      `SELECT id, created_at\nFROM orders /* page ${upTo(9)} */\nWHERE customer_id = ${upTo(4) > 1 ? upTo(1000) : 7} ORDER BY id DESC LIMIT 5`,
    select_products_by_id: () =>
      `SELECT id, name, price FROM products WHERE id IN (${Array.from({ length: upTo(6) }, () => upTo(1000))})`,
    select_customers_by_email: () =>
      `SELECT id, name FROM customers WHERE email = 'customer${upTo(1000)}@example.com'`,
    select_products_by_category: () => `SELECT id FROM products WHERE category = ${upTo(49)} LIMIT 3`,
    select_order_items_by_order_id: () =>
      `SELECT p.name, i.quantity FROM order_items i JOIN products p ON p.id = i.product_id WHERE i.order_id = ${upTo(10_000)}`,
    select_customers_by_id: () =>
      `SELECT ${isReserved ? 'qualify' : '`qualify`'} FROM customers WHERE id = ${upTo(1000)}`,
    select_orders_by_created_at: () =>
      `SELECT NOW(6), COUNT(*) FROM orders WHERE created_at < '2026-01-01 0${upTo(9)}:00:00'`,
    select_products: () => 'SELECT id FROM products ORDER BY RAND() LIMIT 1',
  };
  const [reader, buyer] = [await database.connect(name), await database.connect(name)];
  const reads = Object.entries(READS).flatMap(([operation, count]) =>
    Array.from({ length: count }, texts[operation]),
  );
  const browse = async () => {
    for (const sql of reads.splice(0, 4)) await reader.query(sql);
  };
  // The reader's statements fall inside the buyer's transactions in the log.
  for (let order = 0; order < CHECKOUTS; order++) {
    await buyer.query('BEGIN');
    const [{ insertId }] = await buyer.query(
      `INSERT INTO orders (code, customer_id, created_at) VALUES ('new-${order}', ${upTo(1000)}, NOW())`,
    );
    await browse();
    const items = Array.from(
      { length: upTo(3) },
      (_, line) => `(${insertId}, ${100 * line + upTo(100)}, ${upTo(5)})`,
    );
    await buyer.query(`INSERT INTO order_items (order_id, product_id, quantity) VALUES ${items}`);
    await buyer.query('COMMIT');
  }
  while (reads.length) await browse();
  await Promise.all([reader.end(), buyer.end()]);
}

let logs = 0;

/** The paths of the logs that the server wrote while `action` ran. */
export async function logsOf(database: Database, action: () => Promise<unknown>) {
  const [slow, general] = ['slow', 'general'].map((kind) => join(database.folder, `${kind}-${++logs}.log`));
  await database.sql(
    "SET GLOBAL log_output = 'FILE,TABLE', GLOBAL long_query_time = 0, GLOBAL slow_query_log_file = ?, GLOBAL general_log_file = ?",
    [slow, general],
  );
  await database.sql('SET GLOBAL slow_query_log = 1, GLOBAL general_log = 1');
  await action().finally(() => database.sql('SET GLOBAL slow_query_log = 0, GLOBAL general_log = 0'));
  return { slow, general };
}
