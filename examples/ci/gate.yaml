# Holds a change against the last ten jobs on main.
name: gate
targets: [staging]
workloads: [oltp_read_write]
duration: 60s
baseline: { labels: { branch: main }, last: 10 }
thresholds:
  - errorRate < 1%
  - tps >= baseline - 10%
  - { check: "p99 < 250ms", over: worstInterval }
