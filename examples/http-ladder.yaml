# One HTTP service on three machine sizes. Its endpoint /sleep/N must answer after N milliseconds.
name: http-ladder
targets: [small, medium, large]
workloads:
  - { use: http, label: 0 ms, with: { path: /sleep/0 } }
  - { use: http, label: 1 ms, with: { path: /sleep/1 } }
  - { use: http, label: 5 ms, with: { path: /sleep/5 } }
  - { use: http, label: 10 ms, with: { path: /sleep/10 } }
  - { use: http, label: 50 ms, with: { path: /sleep/50 } }
  - { use: http, label: 100 ms, with: { path: /sleep/100 } }
connections: 100
duration: 30s
