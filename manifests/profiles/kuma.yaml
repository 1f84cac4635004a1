# Kuma 2.x up to 2.13, whose Envoy admin port is 9901. The Mesh must have mTLS, which is off by
# default, and a MeshTrafficPermission that lets the pods call each other.
name: kuma
experimental: true
install_hint: install it with `kumactl install control-plane | kubectl apply -f -`, and turn mTLS on
enrol:
  namespace_labels: {kuma.io/sidecar-injection: enabled}
  pod_labels: {kuma.io/sidecar-injection: enabled}
opt_out:
  pod_labels: {kuma.io/sidecar-injection: disabled}
enrolled: {kuma.io/sidecar-injected: "true"}
sidecar:
  container: kuma-sidecar
control_plane: app=kuma-control-plane
ports: {control_plane: [5678]}
refuses_plaintext: true
# It counts requests only for a Service that declares its protocol.
tcp_proof:
  port: 9901
  path: /stats/prometheus
  counter: envoy_cluster_upstream_cx_tx_bytes_total
  inbound: {envoy_cluster_name: localhost_$port}
  handshakes: envoy_listener_ssl_handshake
