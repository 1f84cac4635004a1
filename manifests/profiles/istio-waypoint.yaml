# Istio ambient with a waypoint in the arm's namespace. Only meshed clients pass through it.
name: istio-waypoint
experimental: true
install_hint: install the Gateway API's CRDs, then `istioctl install --set profile=ambient`
enrol:
  namespace_labels: {istio.io/use-waypoint: waypoint}
  pod_labels:
    istio.io/dataplane-mode: ambient
    service.istio.io/canonical-name: $workload
opt_out:
  pod_labels: {istio.io/dataplane-mode: none}
enrolled: {ambient.istio.io/redirection: enabled}
objects:
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    metadata: {name: waypoint, labels: {istio.io/waypoint-for: all}}
    spec:
      gatewayClassName: istio-waypoint
      listeners: [{name: mesh, port: 15008, protocol: HBONE}]
shared_proxies:
  - {name: ztunnel, selector: app=ztunnel, per: node, workers_env: [ZTUNNEL_WORKER_THREADS]}
  - {name: waypoint, selector: gateway.networking.k8s.io/gateway-name=waypoint, per: namespace}
control_plane: app.kubernetes.io/name in (istiod, istio-cni)
ports: {proxy: [15008], control_plane: [15012]}
proof:
  proxy: waypoint
  port: 15090
  path: /stats/prometheus
  counter: istio_requests_total
  inbound:
    reporter: waypoint
    destination_workload_namespace: $namespace
    destination_canonical_service: $workload
  mtls: {connection_security_policy: mutual_tls}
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
