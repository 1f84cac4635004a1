# Flows into an arm's namespace, from Hubble's `flow` and `drop` metrics. Both need
# `labelsContext=destination_namespace`. They have not been run against a real Hubble.
hubble_forwarded:
  query: >-
    sum by (protocol) (increase(hubble_flows_processed_total{verdict="FORWARDED",
    destination_namespace="$namespace"}[$window]))
  by: [protocol]
hubble_dropped:
  query: >-
    sum by (protocol, reason) (increase(hubble_drop_total{destination_namespace="$namespace"}[$window]))
  by: [protocol, reason]
