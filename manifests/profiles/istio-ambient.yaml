# Istio ambient with no waypoint: mTLS at layer 4, through one ztunnel on each node.
name: istio-ambient
install_hint: install it with `istioctl install --set profile=ambient`
enrol:
  pod_labels:
    istio.io/dataplane-mode: ambient
    # It names the workload in ztunnel's counters.
    service.istio.io/canonical-name: $workload
opt_out:
  pod_labels: {istio.io/dataplane-mode: none}
enrolled: {ambient.istio.io/redirection: enabled}
shared_proxies:
  - {name: ztunnel, selector: app=ztunnel, per: node, workers_env: [ZTUNNEL_WORKER_THREADS]}
control_plane: app.kubernetes.io/name in (istiod, istio-cni)
ports: {proxy: [15008]}
# ztunnel counts no requests.
tcp_proof:
  proxy: ztunnel
  port: 15020
  path: /metrics
  counter: istio_tcp_received_bytes_total
  inbound:
    reporter: destination
    destination_workload_namespace: $namespace
    destination_canonical_service: $workload
  mtls: {connection_security_policy: mutual_tls}
  outbound:
    reporter: source
    source_workload_namespace: $namespace
    source_canonical_service: $workload
    connection_security_policy: mutual_tls
