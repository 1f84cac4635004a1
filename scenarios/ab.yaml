# As `ab -k -c 1000 -n 1000000` against one server pod.
name: ab
rounds: 3
workload: {hops: 1}
tests:
  - name: pod-ip
    via: pod-ip
    http: {connections: 1000, requests: 1_000_000}
  - name: node-port
    via: node-port
    http: {connections: 1000, requests: 1_000_000}
