# Istio with sidecars. For a revision, copy this and enrol with `istio.io/rev`.
name: istio
experimental: true
install_hint: install it with `istioctl install`
enrol:
  # A pod's label is enough for the injector, and cannot clash with ambient's on a namespace.
  pod_labels: {sidecar.istio.io/inject: "true"}
  pod_annotations: {proxy.istio.io/config: '{"holdApplicationUntilProxyStarts": true}'}
opt_out:
  pod_labels: {sidecar.istio.io/inject: "false"}
sidecar:
  container: istio-proxy
control_plane: app=istiod
ports: {control_plane: [15012]}
proof:
  port: 15090
  path: /stats/prometheus
  counter: istio_requests_total
  # The source's side reports the security as `unknown`.
  inbound: {reporter: destination}
  mtls: {connection_security_policy: mutual_tls}
tcp_proof:
  port: 15090
  path: /stats/prometheus
  counter: istio_tcp_received_bytes_total
  inbound: {reporter: destination}
  mtls: {connection_security_policy: mutual_tls}
  # Without mTLS the principal is `unknown`.
  outbound: {reporter: source, destination_principal: "spiffe://*"}
  # Envoy reports on an open connection only every so often.
  lag: 20s
