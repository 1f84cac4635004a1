# The highest rate that the built-in pair keeps, with and without the mesh.
name: capacity
rounds: 4
tests:
  - name: limit
    capacity: {p99: 50ms, errors: 1%, min_rate: 500}
