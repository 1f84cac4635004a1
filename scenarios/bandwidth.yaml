# What the mesh takes from one pair of pods on two nodes. The image needs iperf3.
name: bandwidth
rounds: 4
tests:
  - name: tcp
    iperf3: {duration: 10s}
  - name: tcp-2-streams
    iperf3: {streams: 2, duration: 10s}
  # More than most senders manage, so it shows what arrives at full speed.
  - name: udp
    iperf3: {protocol: udp, bitrate: 20Gbit/s, duration: 10s}
