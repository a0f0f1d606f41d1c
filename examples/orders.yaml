# A shop's six operations on four server versions, in straight SQL. The connections stand for an
# application's pool. To go through the application itself, use the http workload.
name: orders
targets: [mariadb-10.4, mariadb-11.4, mysql-5.7, mysql-8.0]
workloads:
  - { use: orders, label: get_by_id, with: { operation: get_by_id, orders: 1.5M } }
  - { use: orders, label: list_by_user, with: { operation: list_by_user, orders: 1.5M } }
  - { use: orders, label: list_by_user_status, with: { operation: list_by_user_status, orders: 1.5M } }
  - { use: orders, label: list_by_merchant, with: { operation: list_by_merchant, orders: 1.5M } }
  - {
      use: orders,
      label: list_by_merchant_status,
      with: { operation: list_by_merchant_status, orders: 1.5M },
    }
  - { use: orders, label: create, with: { operation: create, orders: 1.5M } }
connections: 128
duration: 60s
