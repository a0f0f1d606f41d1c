# What a hot row costs, and what a transaction adds while it holds one.
name: contention
targets: [db]
workloads:
  - { use: contention, label: select, vary: { operation: [select_fixed, select_twice, select_random] } }
  - { use: contention, label: decrement, vary: { operation: [decrement_random, decrement_hot] } }
  - { use: contention, label: order, with: { operation: order }, vary: { transaction: [false, true] } }
  - { use: contention, label: insert, with: { operation: insert } }
  - { use: contention, label: empty_transaction, with: { operation: empty_transaction } }
connections: 40
duration: 30s
