# A job to run every night. "dbswarm history nightly" then says when its figures moved.
#   dbswarm schedule add nightly examples/history/nightly.yaml --cron "0 2 * * *" --time-zone Europe/Berlin
name: nightly
targets: [staging]
workloads: [oltp_read_write]
connections: 8
duration: 2m
thresholds:
  - errorRate < 1%
