# Its protocol is not HTTP, so the port is opaque: Linkerd encrypts it without looking inside.
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
  annotations: {config.linkerd.io/opaque-ports: "5672"}
spec:
  selector: {app: rabbitmq}
  ports: [{name: tcp-amqp, port: 5672}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rabbitmq}
spec:
  selector: {matchLabels: {app: rabbitmq}}
  template:
    metadata:
      labels: {app: rabbitmq}
      annotations: {config.linkerd.io/opaque-ports: "5672"}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 65534, runAsGroup: 65534}
      containers:
        - name: rabbitmq
          image: localhost/meshcost-orders:1
          command: [/opt/orders/lib/rabbitmq/sbin/rabbitmq-server]
          env:
            - {name: PATH, value: "/opt/orders/bin:/bin"}
            - {name: HOME, value: /data}
            - {name: LANG, value: C.UTF-8}
            - {name: RABBITMQ_NODENAME, value: rabbit@localhost}
            - {name: RABBITMQ_MNESIA_BASE, value: /data}
            - {name: RABBITMQ_LOGS, value: "-"}
            # Erlang's schedulers neither spin while idle nor keep to one core, which would be noise.
            - {name: RABBITMQ_SCHEDULER_BUSY_WAIT_THRESHOLD, value: none}
            - {name: RABBITMQ_SCHEDULER_BIND_TYPE, value: u}
            # One scheduler on a node of any size, and the guest user for other pods.
            - {name: RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS, value: "+S 1:1 -rabbit loopback_users []"}
          ports: [{containerPort: 5672}]
          startupProbe: {tcpSocket: {port: 5672}, periodSeconds: 1, failureThreshold: 180}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
