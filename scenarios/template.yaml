# A meshcost scenario. Run it with `meshcost run THIS-FILE`. Only `tests` is required.
name: my-scenario

# Each round measures every arm once, on new pods. More rounds give narrower intervals.
rounds: 6

# Compared with the baseline. The default is linkerd on a cluster, and reference with --local.
# meshes:
#   - linkerd                      # a profile's name or file
#   - name: linkerd-capped         # a variant, with annotations for its pods
#     profile: linkerd
#     annotations: {config.linkerd.io/proxy-cpu-limit: 250m}
#   - none                         # a second baseline: shows the noise

workload:
  backend: {version: "1.0", delay: 0ms, payload: 0, replicas: 1}
  bff: {replicas: 1}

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
