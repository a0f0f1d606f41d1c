# Which of two indexes helps a query on your own table? It runs on the shop of ../replay/shop.sql.
name: indexes
targets: [db]
dataset: existing
workloads:
  - use: sql
    with:
      query: SELECT id, customer_id FROM orders WHERE created_at >= :day ORDER BY created_at LIMIT 10
      vars: { day: { datetime: ["2026-01-01 00:00:00", "2026-01-03 00:00:00"] } }
connections: 4
duration: 10s
warmup: 2s
diff: [plans, results]
setups:
  today: {}
  by_customer_and_day:
    apply: ALTER TABLE orders ADD INDEX by_customer_and_day (customer_id, created_at)
    revert: ALTER TABLE orders DROP INDEX by_customer_and_day
  by_day:
    apply: ALTER TABLE orders ADD INDEX by_day (created_at)
    revert: ALTER TABLE orders DROP INDEX by_day
