# An order service with MongoDB and RabbitMQ. Build its image first; see docs/orders.md.
name: orders
workload: {manifests: manifests}
rounds: 4
tests:
  - name: orders
    http: {rate: 50, warmup: 3s, duration: 8s}
    requests:
      - name: place
        target: "orders:8080"
        method: POST
        path: /orders
        headers: {content-type: application/json}
        body: '{"item": "tea", "quantity": 2}'
        weight: 4
      - {name: look, target: "orders:8080", path: /orders/latest, weight: 1}
    verify: {target: "orders:8080", path: "/audit?placed=$succeeded[place]"}
