# An ALTER that is instant by itself, while a report holds a transaction open on its table.
name: migration
targets: [db]
workloads: [oltp_read_write]
connections: 8
rate: 100
duration: 40s
actions:
  - at: 10s
    name: report
    sql: [BEGIN, "SELECT COUNT(*) FROM sbtest1", "DO SLEEP(2)", COMMIT]
  - at: 11s
    name: migrate
    sql: ALTER TABLE sbtest1 ADD COLUMN note TEXT
    revert: ALTER TABLE sbtest1 DROP COLUMN note
thresholds:
  - outage < 500ms
