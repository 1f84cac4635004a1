# Every pod starts from this, and passes the `restricted` Pod Security level. meshcost adds its
# name, labels, image, arguments, resources, deadline and node.
apiVersion: v1
kind: Pod
metadata: {}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 1
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: app
      imagePullPolicy: IfNotPresent
      terminationMessagePolicy: FallbackToLogsOnError
      # Slow to give up, so that an overloaded pod is not taken out of its Service.
      readinessProbe:
        httpGet: {port: 8081}
        periodSeconds: 1
        timeoutSeconds: 10
        failureThreshold: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
