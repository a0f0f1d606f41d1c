# A managed instance, as an ordinary account with rights on one existing database. Register it as rds.
name: rds
targets: [rds]
workloads:
  - use: oltp_read_write
    with: { tables: 10, tableSize: 100000, randType: special }
connections: 16
duration: 60s
reportInterval: 10s
