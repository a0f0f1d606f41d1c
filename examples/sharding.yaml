# Inserts over more tables, and over more hosts. Register the second target with a shard:
#   dbswarm target add two-hosts mysql://user:password@first/db --shard second:3306
name: sharding
targets: [one-host, two-hosts]
workloads:
  - use: contention
    label: insert
    with: { operation: insert }
    vary: { tables: [1, 2, 3, 4] }
connections: [80, 160]
workers: 2
duration: 30s
