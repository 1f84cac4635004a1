# It serves nothing, so it has no Service, and is proven by what it sends.
apiVersion: apps/v1
kind: Deployment
metadata: {name: relay}
spec:
  selector: {matchLabels: {app: relay}}
  template:
    metadata:
      labels: {app: relay}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 65534, runAsGroup: 65534}
      containers:
        - name: relay
          image: localhost/meshcost-orders:1
          command: [/opt/orders/bin/python, /opt/orders/app/relay.py]
          # The file appears once both servers have answered. A sidecar passes a TCP probe for a
          # server that is not yet up, so this is what holds the load back.
          startupProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1, failureThreshold: 180}
