# Runs meshcost inside the cluster. Apply rbac.yaml first, and set the image in both places.
# The report is the pod's log; the result folder goes with the pod unless you mount a volume.
apiVersion: v1
kind: Namespace
metadata:
  name: meshcost
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: meshcost, namespace: meshcost}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: meshcost-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: meshcost-read}
subjects: [{kind: ServiceAccount, name: meshcost, namespace: meshcost}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: meshcost-work}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: meshcost-work}
subjects: [{kind: ServiceAccount, name: meshcost, namespace: meshcost}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: meshcost-namespaces}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: meshcost-namespaces}
subjects: [{kind: ServiceAccount, name: meshcost, namespace: meshcost}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: meshcost, namespace: meshcost}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: meshcost
      restartPolicy: Never
      # Time to remove what the run made.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: meshcost
          image: localhost/meshcost:0.2.0
          args: [run, quick, --out=/results/run]
          env:
            - {name: MESHCOST_IMAGE, value: "localhost/meshcost:0.2.0"}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - {name: results, emptyDir: {}}
