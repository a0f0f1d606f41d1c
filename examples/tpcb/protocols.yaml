# What preparing statements is worth, on pgbench's read-only and read-write scripts. It runs on PostgreSQL and on MySQL.
#   dbswarm run examples/tpcb/protocols.yaml --target postgres://user:password@host/db
name: protocols
connections: 8
duration: 30s
workloads:
  - {
      use: tpcb,
      label: reads,
      with: { scale: 20, builtin: select-only },
      vary: { dbPsMode: [disable, auto] },
    }
  - { use: tpcb, label: writes, with: { scale: 20 }, vary: { dbPsMode: [disable, auto] } }
