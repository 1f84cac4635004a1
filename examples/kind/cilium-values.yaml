# Helm values for Cilium. Not yet run; see docs/kind.md.
ipam: {mode: kubernetes}
envoy: {enabled: true}
hubble:
  enabled: true
  metrics:
    enabled:
      # For the proof of the `cilium` profile.
      - httpV2:labelsContext=destination_namespace,destination_pod
      # For `prometheus: {include: [hubble]}`.
      - flow:labelsContext=destination_namespace
      - drop:labelsContext=destination_namespace
