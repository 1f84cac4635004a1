# Cost as a curve: over the rate, the number of connections and the size of the reply.
name: sweep
rounds: 4
tests:
  - name: rate
    idle: 3s
    http: {rate: [50, 125, 250, 500, 1000], warmup: 500ms, duration: 3s}
  - name: connections
    idle: 0s
    http: {rate: 500, connections: [4, 32, 256], warmup: 1s, duration: 3s}
  - name: payload
    idle: 0s
    http: {rate: 250, payload: [1Ki, 16Ki, 256Ki], warmup: 500ms, duration: 3s}
