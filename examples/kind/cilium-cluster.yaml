# As cluster.yaml, with no network plugin until Cilium is installed. Not yet run; see docs/kind.md.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes: [{role: control-plane}, {role: worker}, {role: worker}]
networking: {disableDefaultCNI: true}
