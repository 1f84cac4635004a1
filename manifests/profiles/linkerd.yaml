name: linkerd
install_hint: >-
  install it with `linkerd install --crds | kubectl apply -f -` and
  `linkerd install | kubectl apply -f -`, or try `--mesh reference`
enrol:
  namespace_annotations: {linkerd.io/inject: enabled}
  # For namespaces made beforehand, which meshcost does not annotate.
  pod_annotations: {linkerd.io/inject: enabled}
opt_out:
  pod_annotations: {linkerd.io/inject: disabled}
sidecar:
  container: linkerd-proxy
  version_annotation: linkerd.io/proxy-version
  workers_env: [LINKERD2_PROXY_CORES_MAX, LINKERD2_PROXY_CORES, LINKERD2_PROXY_CORES_MIN]
control_plane: linkerd.io/control-plane-component in (destination, identity, proxy-injector)
ports: {proxy: [4143], control_plane: [8080, 8086, 8090]}
proof:
  port: 4191
  path: /metrics
  counter: request_total
  # Probes and scrapes are inbound requests too, on other ports.
  inbound: {direction: inbound, target_port: $port}
  mtls: {tls: "true", client_id: "*"}
tcp_proof:
  port: 4191
  path: /metrics
  counter: tcp_read_bytes_total
  # `peer: dst` is the plain connection from the proxy to its own application.
  inbound: {direction: inbound, peer: src, target_port: $port}
  mtls: {tls: "true", client_id: "*"}
  outbound: {direction: outbound, peer: dst, tls: "true", dst_namespace: $namespace}
