# A short run for a CI job. The limits leave room for a shared runner: tighten them to your own.
name: ci
rounds: 6
tests:
  - name: steady
    idle: 0s
    http: {rate: 500, warmup: 500ms, duration: 4s}
# p99 is left out, because so short a run can seldom tell it from noise.
budget: {latency_p50: 3ms, cpu_total: 750m, memory_total: 64Mi}
