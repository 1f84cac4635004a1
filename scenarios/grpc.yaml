# `quick`, with unary gRPC on both hops.
name: grpc
tests:
  - name: unary
    http: {protocol: grpc, rate: 500, connections: 1, warmup: 1s, duration: 4s}
