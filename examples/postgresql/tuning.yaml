# Does an index help this query, and what does it do to the plan? The target needs --allow-server-changes.
name: tuning
targets: [db]
workloads:
  - use: sql
    with:
      tables:
        events:
          create: CREATE TABLE events (id bigserial PRIMARY KEY, account int NOT NULL, body jsonb NOT NULL)
          rows: 100000
          columns:
            id: { sequence: 1 }
            account: { int: [1, 10000] }
            body: { choice: ['{"kind": "view"}', '{"kind": "sale", "paid": true}'] }
      query: SELECT count(*) FROM events WHERE account = :account AND body ? $$paid$$::text
      vars: { account: { int: [1, 10000] } }
connections: 4
duration: 10s
diff: [plans, results]
setups:
  today: {}
  indexed:
    set: { random_page_cost: 1.1, work_mem: 64MB }
    apply: CREATE INDEX CONCURRENTLY events_by_account ON events (account)
    revert: DROP INDEX events_by_account
