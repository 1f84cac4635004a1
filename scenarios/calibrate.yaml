# Measures costs that are known beforehand, to show how far this cluster's figures can be trusted.
name: calibrate
rounds: 6
meshes:
  - none
  - reference
  # A delay costs a little CPU of its own, so the two kinds of cost have an arm each.
  - {name: delayed, profile: reference, add: {delay: 2ms}}
  - {name: burdened, profile: reference, add: {cpu: 200m, memory: 64Mi}}
tests:
  - name: steady
    idle: 0s
    http: {rate: 250, warmup: 500ms, duration: 4s}
