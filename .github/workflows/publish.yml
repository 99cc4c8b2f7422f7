# On a tag such as v0.2.0, publishes the image and the chart to the registry that the repository variable REGISTRY names.
# GitHub's own registry needs no secret. For another, set the secrets REGISTRY_USER and REGISTRY_TOKEN.
name: Publish

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read
  packages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
      - name: Package the chart, which names the image
        id: names
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY to the host of a container registry}"
          version=${GITHUB_REF_NAME#v}
          if ! grep -qxF "appVersion: \"$version\"" charts/memthru/Chart.yaml; then
            echo "the tag $GITHUB_REF_NAME is not the appVersion of charts/memthru/Chart.yaml" >&2
            exit 1
          fi
          owner=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}
          sed -i "s|^  repository: .*|  repository: $owner/memthru|" charts/memthru/values.yaml
          helm lint --strict charts/memthru
          helm package charts/memthru --version "$version"
          printf 'owner=%s\nversion=%s\n' "$owner" "$version" >> "$GITHUB_OUTPUT"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_TOKEN || github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.names.outputs.owner }}/memthru:${{ steps.names.outputs.version }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
      - name: Push the chart, with Docker's login
        env:
          OWNER: ${{ steps.names.outputs.owner }}
        run: helm push memthru-*.tgz "oci://$OWNER/charts" --registry-config ~/.docker/config.json
