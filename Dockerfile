# Not run by this project's tests. `meshcost image` needs no Docker, and is tested.
#
#   docker buildx build --platform linux/amd64,linux/arm64 --push -t REF .
FROM rust:1.95-alpine AS build
RUN apk add --no-cache build-base cmake linux-headers perl
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM scratch
COPY --from=build /source/target/release/meshcost /meshcost
USER 65532:65532
ENTRYPOINT ["/meshcost"]
