# A meshcost scenario. Run it with `meshcost run THIS-FILE`. Only `tests` is required.
name: my-scenario

# Each round measures every arm once, on new pods. More rounds give narrower intervals.
rounds: 6

# Compared with the baseline. The default is linkerd on a cluster, and reference with --local.
# With `meshes: []`, the baseline is measured alone.
# meshes:
#   - linkerd                      # a profile's name or file
#   - name: linkerd-capped         # a variant, with annotations for its pods
#     profile: linkerd
#     annotations: {config.linkerd.io/proxy-cpu-limit: 250m}
#   - none                         # a second baseline: shows the noise

workload:
  backend: {version: "1.0", delay: 0ms, payload: 0, replicas: 1}
  bff: {replicas: 1}
  # hops: 4                        # a longer chain, for the cost per hop
  # manifests: [app/]              # or your own workload, in place of all the above

client: unmeshed                   # as traffic from an ingress; or meshed
placement: cross-node              # or same-node, cross-zone

tests:
  # A fixed rate, whatever the replies do. A list of rates, connections or payloads is a sweep.
  - name: steady
    idle: 1s                       # usage is read without load first
    http: {rate: 500, connections: 16, max_connections: 256, warmup: 2s, duration: 10s}

  # Users who each wait for their reply, as in Locust.
  # - name: users
  #   http: {users: 100, spawn_rate: 10, think: 0s, duration: 2m}

  # A fixed number of requests, as fast as they go, as in `ab -k -c -n`.
  # - name: burst
  #   http: {connections: 100, requests: 100_000}

# A mix of requests. `protocol: grpc` or `h2c`, and `keepalive: false`, go inside `http`.
  # - name: mix
  #   via: service                 # or pod-ip, node-port, host-port, ingress
  #   from: cluster                # or here: from this machine, as an outside client
  #   clients: 2                   # generators, each of which sends the whole load
  #   http: {rate: 200}
  #   requests:
  #     - {name: list, path: /orders, weight: 9}
  #     - {name: order, path: /orders, body: "{}", headers: {authorization: {env: TOKEN}}}

  # The highest rate that each arm keeps.
  # - name: limit
  #   capacity: {p99: 50ms, errors: 1%, min_rate: 100}

  # Raw bandwidth. UDP needs a `bitrate`; `matrix: true` measures every link in place of `pairs`.
  # - name: bandwidth
  #   iperf3: {protocol: tcp, pairs: 1, streams: 1, duration: 10s}

# Asked after each trial, and compared like any other metric.
# prometheus:
#   service: monitoring/prometheus:9090
#   queries:
#     sent_bytes: sum(increase(container_network_transmit_bytes_total{namespace="$namespace"}[$window]))

# The most that the mesh may make a metric worse. Beyond it, the run exits 1.
# budget: {latency_p99: 5ms, "steady:cpu_total": 300m}

# For a cluster with rules of its own; `meshcost doctor THIS-FILE` says what it needs.
# cluster:
#   namespaces: {baseline: team-a, linkerd: team-b, meter: team-meter}   # made beforehand; or:
#   namespace_labels: {pod-security.kubernetes.io/enforce: privileged}
#   meter_namespace_labels: {pod-security.kubernetes.io/enforce: privileged}
#   node_selector: {pool: bench}
#   tolerations: [{key: bench, operator: Exists}]
#   requests: {cpu: 100m, memory: 32Mi}
#   limits: {memory: 256Mi}
#   pull_secrets: [default/registry-login]
#   manifests: [policies.yaml]
