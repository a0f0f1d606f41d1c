# What the type of a primary key does to reads and inserts. Each type has its own tables of 50 M orders
# and 150 M lines, so look at the loads with --dry-run first.
name: key-types
targets: [mariadb-11.4]
workloads:
  - use: orders
    label: get_by_id
    with: { operation: get_by_id, orders: 50M }
    vary: &keys { keyType: [int, bigint, decimal, uuid, uuid7] }
  - use: orders
    label: create
    with: { operation: create, orders: 50M }
    vary: *keys
connections: 128
duration: 60s
cooldown: 30s
