# meshcost's own small mTLS sidecar. Its figures say nothing about any real mesh.
name: reference
bundled: true
enrol:
  pod_labels: {meshcost/inject: enabled}
opt_out:
  pod_labels: {meshcost/inject: disabled}
sidecar:
  container: meshcost-proxy
  version_annotation: meshcost/proxy-version
  workers_env: [MESHCOST_PROXY_WORKERS]
control_plane: meshcost/workload=injector
ports: {proxy: [4543]}
proof:
  port: 4591
  path: /metrics
  counter: reference_requests_total
  inbound: {direction: inbound}
  mtls: {mtls: "true"}
tcp_proof:
  port: 4591
  path: /metrics
  counter: reference_bytes_total
  inbound: {direction: inbound}
  mtls: {mtls: "true"}
  outbound: {direction: outbound}
