# Eight pairs at once across two nodes, which fill a link that one pair cannot.
name: parallel-bandwidth
rounds: 4
tests:
  - name: tcp
    iperf3: {pairs: 8, warmup: 3s, duration: 10s, cooldown: 2s}
