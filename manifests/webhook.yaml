# Injects the reference sidecar. meshcost adds the injector's address and limits it to one run.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {}
webhooks:
  - name: inject.meshcost.invalid
    admissionReviewVersions: [v1]
    clientConfig: {}
    # It fails open, as Linkerd's does. The proof catches that.
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    objectSelector:
      matchExpressions:
        - {key: meshcost/inject, operator: In, values: [enabled]}
