# Ten times the usual traffic for a while: how slow does it get, and how soon is it over?
name: spike
targets: [db]
workloads: [oltp_read_write]
connections: 32
stages:
  - { name: calm, duration: 30s, rate: 50 }
  - { name: build-up, duration: 5s, rate: 500, ramp: true }
  - { name: rush, duration: 10s, rate: 500 }
  - { name: after, duration: 45s, rate: 50 }
thresholds:
  - { check: "p95 < 2s", where: { stage: rush } }
  - recovery < 20s
