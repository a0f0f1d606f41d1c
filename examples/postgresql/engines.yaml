# MySQL or PostgreSQL? Each gets the workload in its own dialect, and the result says what else differs.
name: engines
targets: [mysql, postgres]
workloads:
  - use: oltp_read_write
    with: { tableSize: 1M }
  - use: orders
connections: 16
duration: 30s
