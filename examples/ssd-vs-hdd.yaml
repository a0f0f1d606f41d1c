# What does a hard disk cost you? Register two like servers, one on each kind of disk, as ssd and hdd.
name: ssd-vs-hdd
targets: [ssd, hdd]
workloads:
  - use: oltp_read_write
    with: { tables: 10, tableSize: 10000, randType: special }
connections: 16
duration: 300s
reportInterval: 10s
cooldown: 15s
