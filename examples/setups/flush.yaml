# What does waiting for the disk at each commit cost on this server?
name: flush
targets: [db]
workloads: [oltp_update_non_index]
connections: 4
duration: 10s
warmup: 2s
setups:
  durable: { set: { innodb_flush_log_at_trx_commit: 1 } }
  relaxed: { set: { innodb_flush_log_at_trx_commit: 2 } }
