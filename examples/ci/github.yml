# Copy to .github/workflows/meshcost.yml, and set the repository variable MESHCOST_GIT_URL.
name: Mesh overhead

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  meshcost:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      MESHCOST_GIT_URL: ${{ vars.MESHCOST_GIT_URL }}
      LINKERD2_VERSION: edge-26.8.3
      GATEWAY_API_VERSION: v1.5.1
    defaults:
      run:
        shell: bash
    steps:
      - name: Install meshcost
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --git "${MESHCOST_GIT_URL:?set this repository variable}" meshcost

      - name: Create a cluster
        uses: helm/kind-action@v1
        with:
          cluster_name: kind

      - name: Install Linkerd
        run: |
          curl --proto '=https' -sSfL https://run.linkerd.io/install-edge | sh
          export PATH="$HOME/.linkerd2/bin:$PATH"
          kubectl apply --server-side -f \
            "https://github.com/kubernetes-sigs/gateway-api/releases/download/$GATEWAY_API_VERSION/standard-install.yaml"
          linkerd install --crds | kubectl apply -f -
          linkerd install | kubectl apply -f -
          linkerd check

      - name: Load the workload image
        run: |
          meshcost image --archive meshcost.tar
          kind load image-archive meshcost.tar

      # Without --allow-inconclusive, a run too noisy to judge fails the job too.
      - name: Measure
        run: |
          meshcost run ci --out meshcost-run --allow-inconclusive \
            --emit markdown=meshcost.md --emit html=meshcost.html --emit junit=meshcost.xml

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('meshcost.md') != '' }}
        run: cat meshcost.md >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: meshcost
          path: |
            meshcost-run
            meshcost.html
            meshcost.xml
