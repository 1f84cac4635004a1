# Every link between two nodes, in both directions, with no mesh. Add one with --mesh.
name: node-matrix
rounds: 3
meshes: []
tests:
  - name: links
    via: pod-ip
    iperf3: {matrix: true, warmup: 1s, duration: 3s, cooldown: 1s}
