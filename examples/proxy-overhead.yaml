# What a proxy costs: the database directly, then two proxy versions, each without and with a replica
# behind it. Put all five targets in one group, and give each proxy a metricsUrl for its CPU.
name: proxy-overhead
targets: [direct, proxy-old, proxy-new, proxy-old-replica, proxy-new-replica]
workloads:
  # As text, which many proxies need.
  - { use: oltp_read_only, with: &data { tables: 10, tableSize: 1M, randType: special, dbPsMode: disable } }
  - { use: oltp_read_write, with: *data }
  - { use: oltp_write_only, with: *data }
  - { use: oltp_point_select, with: *data }
connections: [4, 8, 16, 32, 64, 128]
duration: 60s
