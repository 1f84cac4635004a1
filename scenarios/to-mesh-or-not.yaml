# 100 users, started at 10 a second, for 2 minutes, against a backend that takes about 200 ms.
name: to-mesh-or-not
rounds: 3
workload:
  backend: {delay: 200ms}
tests:
  - name: users
    http: {users: 100, spawn_rate: 10, duration: 2m}
