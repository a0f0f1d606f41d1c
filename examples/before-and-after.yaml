# Is the new server as fast as the old one? Register them as old and new. It passes if new is within 10%.
name: before-and-after
targets: [old, new]
workloads:
  - use: oltp_read_write
    with: { tableSize: 300000 }
connections: 8
duration: 10s
warmup: 2s
thresholds:
  - tps >= baseline - 10%
