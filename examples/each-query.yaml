# Did any one query get slower? The total can hide that, so each operation of the mix is held against
# the old server by itself.
name: each-query
targets: [old, new]
workloads:
  - use: orders
    with: { orders: 100000 }
connections: 8
duration: 10s
warmup: 2s
thresholds:
  - tps >= baseline - 5%
  - each p50 <= baseline + 20%
  - { check: "p95 <= baseline + 30%", where: { operation: create } }
