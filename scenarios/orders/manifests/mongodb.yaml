# Its protocol is not HTTP, so the port is opaque: Linkerd encrypts it without looking inside.
apiVersion: v1
kind: Service
metadata:
  name: mongodb
  annotations: {config.linkerd.io/opaque-ports: "27017"}
spec:
  selector: {app: mongodb}
  ports: [{name: tcp-mongodb, port: 27017}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mongodb}
spec:
  selector: {matchLabels: {app: mongodb}}
  template:
    metadata:
      labels: {app: mongodb}
      annotations: {config.linkerd.io/opaque-ports: "27017"}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 65534, runAsGroup: 65534}
      containers:
        - name: mongodb
          image: localhost/meshcost-orders:1
          command:
            - /opt/orders/bin/mongod
            - --replSet=orders
            - --bind_ip_all
            - --dbpath=/data
            - --oplogSize=64
            - --wiredTigerCacheSizeGB=0.25
            - --setParameter=diagnosticDataCollectionEnabled=false
            - --quiet
          ports: [{containerPort: 27017}]
          # Unlike a readiness probe, it stops once it has passed, and so is not measured.
          startupProbe: {tcpSocket: {port: 27017}, periodSeconds: 1, failureThreshold: 180}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
