# What a mesh adds at 1,000 requests a second, in about two minutes.
name: quick
rounds: 6
tests:
  - name: steady
    idle: 500ms
    http: {rate: 1000, warmup: 500ms, duration: 3500ms}
