# Cilium without and with WireGuard, on two clusters. Not yet run; see docs/kind.md.
name: wireguard
rounds: 4
meshes:
  - {name: wireguard, profile: none, context: kind-wireguard}
tests:
  - name: tcp
    iperf3: {duration: 10s}
  - name: http
    http: {rate: 200, warmup: 3s, duration: 10s}
