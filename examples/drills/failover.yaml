# What does a failover cost? The registered HTTP target `chaos` pulls the plug when it gets a POST.
# On RDS, write `failover: rds` in place of `call: chaos`.
name: failover
targets: [db]
workloads: [ledger]
connections: 8
rate: 500
duration: 3m
eventTimeout: 3s
actions:
  - { at: 30s, name: pull-plug, call: chaos }
thresholds:
  - outage < 60s
  - recovery < 90s
  - lostWrites == 0
