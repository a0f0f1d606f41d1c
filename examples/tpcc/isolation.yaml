# What a stricter isolation level costs an order-entry system, and whether its books still balance.
name: tpcc-isolation
targets: [db]
connections: 20
duration: 5m
workloads:
  - use: tpcc
    with: { warehouses: 20 }
    vary: { isolation: [read-committed, serializable] }
