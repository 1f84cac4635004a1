# Copy into .gitlab-ci.yml, and set the CI/CD variable MESHCOST_GIT_URL.
# The runner must allow privileged containers, for Docker in Docker.
meshcost:
  image: rust:1
  services:
    - name: docker:dind
      alias: docker
  timeout: 1h
  variables:
    DOCKER_HOST: tcp://docker:2375
    DOCKER_TLS_CERTDIR: ""
    KIND_VERSION: v0.30.0
    KUBECTL_VERSION: v1.34.0
    LINKERD2_VERSION: edge-26.8.3
    GATEWAY_API_VERSION: v1.5.1
  before_script:
    - cargo install --locked --git "${MESHCOST_GIT_URL:?set this CI/CD variable}" meshcost
    - apt-get update
    - apt-get install -y --no-install-recommends docker-cli
    - curl -sSfLo /usr/local/bin/kind "https://kind.sigs.k8s.io/dl/$KIND_VERSION/kind-linux-amd64"
    - curl -sSfLo /usr/local/bin/kubectl "https://dl.k8s.io/release/$KUBECTL_VERSION/bin/linux/amd64/kubectl"
    - chmod +x /usr/local/bin/kind /usr/local/bin/kubectl
    # The API server runs in the Docker service, so it must listen beyond that container's loopback.
    - |
      kind create cluster --wait 5m --config - <<'EOF'
      kind: Cluster
      apiVersion: kind.x-k8s.io/v1alpha4
      networking: {apiServerAddress: 0.0.0.0, apiServerPort: 6443}
      EOF
    - kubectl config set-cluster kind-kind --server https://docker:6443 --tls-server-name localhost
    - curl --proto '=https' -sSfL https://run.linkerd.io/install-edge | sh
    - export PATH="$HOME/.linkerd2/bin:$PATH"
    - kubectl apply --server-side -f "https://github.com/kubernetes-sigs/gateway-api/releases/download/$GATEWAY_API_VERSION/standard-install.yaml"
    - linkerd install --crds | kubectl apply -f -
    - linkerd install | kubectl apply -f -
    - linkerd check
  script:
    - meshcost image --archive meshcost.tar
    - kind load image-archive meshcost.tar
    - >-
      meshcost run ci --out meshcost-run
      --emit markdown=meshcost.md --emit html=meshcost.html --emit junit=meshcost.xml
  # An inconclusive run shows as a warning.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    paths: [meshcost-run, meshcost.md, meshcost.html]
    reports:
      junit: meshcost.xml
