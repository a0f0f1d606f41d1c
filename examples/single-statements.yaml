# How many of each kind of statement a server takes, one at a time, as sysbench 0.4 measured it.
name: single-statements
targets: [db]
workloads:
  - { use: oltp_nontrx, label: select, with: { mode: select, tableSize: 10M, randType: special } }
  - { use: oltp_nontrx, label: update_key, with: { mode: update_key, tableSize: 10M, randType: special } }
  - { use: oltp_nontrx, label: update_nokey, with: { mode: update_nokey, tableSize: 10M, randType: special } }
  - { use: oltp_nontrx, label: delete, with: { mode: delete, tableSize: 10M, randType: special } }
  - { use: oltp_nontrx, label: insert, with: { mode: insert, tableSize: 10M, randType: special } }
connections: 100
duration: 60s
