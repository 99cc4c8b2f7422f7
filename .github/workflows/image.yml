name: Image

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag memthru .
      - name: Start it with a read-only root and no network
        run: >-
          docker run --detach --name memthru --network none --read-only --tmpfs /tmp --cap-drop ALL
          --env MEMTHRU_UPSTREAM=echo --env MEMTHRU_KEYS=default/default:image-check memthru
      - name: Wait until it is ready
        run: |
          timeout 120 sh -c 'until docker inspect --format "{{.State.Health.Status}}" memthru | grep -qx healthy; do sleep 2; done'
      - name: Run the chart's test against it
        run: >-
          docker exec --interactive --env KEYS=default/default:image-check memthru
          python - http://127.0.0.1:8400 < charts/memthru/files/check.py
      - name: Check that both embedders load without the hub
        run: docker exec memthru sh -c 'memthru download && memthru demo'
      - if: failure()
        run: docker logs memthru
