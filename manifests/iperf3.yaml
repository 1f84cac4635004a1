# What an iperf3 pod has besides. Its image needs only iperf3: meshcost copies itself in, to start
# the client on command and to answer probes.
volumes:
  - {name: agent, emptyDir: {}}
  # iperf3 maps each stream's buffer from a file.
  - {name: tmp, emptyDir: {medium: Memory}}
volumeMounts:
  - {name: agent, mountPath: /agent}
  - {name: tmp, mountPath: /tmp}
