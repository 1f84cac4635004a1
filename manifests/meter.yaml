# What the meter's pod has besides. A host path needs the `privileged` Pod Security level.
volumes:
  - name: cgroups
    hostPath: {path: /sys/fs/cgroup, type: Directory}
containers:
  - name: meter
    volumeMounts:
      - {name: cgroups, mountPath: /cgroups, readOnly: true}
