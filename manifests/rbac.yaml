# The least that meshcost needs. `meshcost doctor` checks these rules, and prints the bindings.
# Bind this one to the whole cluster. Only `nodes` is required: without the rest, a report lacks
# the control plane or the number of Services, and other runs go unnoticed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: meshcost-read
rules:
  - {apiGroups: [""], resources: [nodes, pods, services], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
---
# Bind this one in each namespace that was made beforehand, or else to the whole cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: meshcost-work
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, deletecollection]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [create, get]}
  - {apiGroups: [""], resources: [services, serviceaccounts], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases/finalizers], verbs: [update]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
---
# Only for runs that make their own namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: meshcost-namespaces
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [create, get, list, delete]}
---
# Only for the reference sidecar. Whoever may make webhooks may change any pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: meshcost-reference
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [create, get, list, delete]
---
# Only for `via: ingress`. Bind it as meshcost-work is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: meshcost-ingress
rules:
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, get]}
---
# Only for `prometheus.service`. Bind it in that Service's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: meshcost-prometheus
rules:
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
