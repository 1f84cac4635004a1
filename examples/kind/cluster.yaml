# Two workers, so that a network lies between the pods. Not yet run; see docs/kind.md.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes: [{role: control-plane}, {role: worker}, {role: worker}]
