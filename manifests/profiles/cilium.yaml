# Cilium's layer 7 proxy, on a cluster whose every arm runs on Cilium. It measures what an HTTP
# policy adds. For your own workload, copy this and name its ports in the policy.
name: cilium
experimental: true
install_hint: see docs/kind.md for the Helm values that turn on Hubble's HTTP metrics
enrol:
  pod_labels: {meshcost/cilium-l7: enabled}
objects:
  - apiVersion: cilium.io/v2
    kind: CiliumNetworkPolicy
    metadata: {name: meshcost-l7}
    spec:
      endpointSelector: {matchLabels: {meshcost/cilium-l7: enabled}}
      ingress:
        - fromEntities: [all]
          toPorts: [{ports: [{port: "8080", protocol: TCP}], rules: {http: [{}]}}]
shared_proxies:
  - {name: cilium-envoy, selector: k8s-app=cilium-envoy, per: node}
  # Hubble handles every request here, so the agent is on the bill too.
  - {name: cilium-agent, selector: k8s-app=cilium, per: node}
control_plane: io.cilium/app=operator
plaintext: true
proof:
  proxy: cilium-agent
  port: 9965
  path: /metrics
  counter: hubble_http_requests_total
  inbound: {reporter: server, destination_namespace: $namespace, destination_pod: $pod}
  lag: 3s
