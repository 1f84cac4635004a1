# Consul with its transparent proxy, and without ACLs, which would need an intention for each hop.
name: consul
experimental: true
install_hint: install it with `helm install consul hashicorp/consul --set connectInject.enabled=true`
enrol:
  pod_annotations:
    consul.hashicorp.com/connect-inject: "true"
    consul.hashicorp.com/transparent-proxy: "true"
    consul.hashicorp.com/enable-metrics: "true"
opt_out:
  pod_annotations: {consul.hashicorp.com/connect-inject: "false"}
enrolled: {consul.hashicorp.com/connect-inject-status: injected}
sidecar:
  container: consul-dataplane
  version_annotation: consul.hashicorp.com/consul-k8s-version
control_plane: app=consul,component in (server, connect-injector)
ports: {proxy: [20000], control_plane: [8502]}
refuses_plaintext: true
# Its init container waits until the pod is registered, which takes a Service.
needs_services: true
# A service is plain TCP to Consul unless it is configured otherwise.
tcp_proof:
  port: 20200
  path: /metrics
  counter: envoy_cluster_upstream_cx_tx_bytes_total
  inbound: {envoy_cluster_name: local_app}
  handshakes: envoy_listener_ssl_handshake
