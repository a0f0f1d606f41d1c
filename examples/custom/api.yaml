# Weighted HTTP requests with generated values. A token belongs on the target:
#   dbswarm target add app https://shop.example --header "Authorization: Bearer TOKEN"
name: api
targets: [app]
workloads:
  - use: http
    label: shop
    with:
      headers: { Accept: application/json }
      timeout: 5s
      requests:
        get_order:
          weight: 9
          path: /orders/{{id}}
          vars: { id: { int: [1, 1500000] } }
        create_order:
          path: /orders
          vars: { user: { int: [1, 15000] }, key: { uuid: 4 } }
          headers: { Idempotency-Key: "{{key}}" }
          body: { user: "{{user}}", note: "order {{key}}" }
connections: 256
