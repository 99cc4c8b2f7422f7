FROM python:3.12-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src

COPY requirements.lock ./
RUN python -m venv /opt/memthru/venv \
    && /opt/memthru/venv/bin/pip install --require-hashes --no-deps --only-binary :all: -r requirements.lock

COPY pyproject.toml README.md LICENSE ./
COPY policies policies
COPY proxy proxy
# hadolint ignore=DL3013
RUN /opt/memthru/venv/bin/pip install --no-deps .

# auto for both built-in embedders, english, multilingual, or a hub id. A built graph needs its safetensors no more.
ARG EMBEDDER=auto
RUN HF_HOME=/opt/memthru/hub MEMTHRU_EMBEDDER=$EMBEDDER /opt/memthru/venv/bin/memthru download \
    && find /opt/memthru/hub/hub -mindepth 4 -maxdepth 4 -name model.safetensors -exec sh -c 'rm "$(readlink -f "$1")" "$1"' sh {} ';' \
    && chmod -R a+rX /opt/memthru/hub


FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp memthru \
    && install -d -o memthru -g memthru /data
COPY --from=build /opt/memthru /opt/memthru

ARG EMBEDDER=auto
# The data folder is one level down because memthru must own it, and a mounted volume's root may be root's.
ENV PATH=/opt/memthru/venv/bin:$PATH \
    HOME=/tmp \
    HF_HOME=/opt/memthru/hub \
    HF_HUB_OFFLINE=1 \
    PYTHONDONTWRITEBYTECODE=1 \
    MEMTHRU_EMBEDDER=$EMBEDDER \
    MEMTHRU_DATA=/data/memthru \
    MEMTHRU_HOST=0.0.0.0 \
    MEMTHRU_MAKE_KEY=true

# Only /data and /tmp are written, so the root can be read-only.
USER 10001:10001
VOLUME /data
EXPOSE 8400
HEALTHCHECK --interval=15s --start-period=30s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ.get('MEMTHRU_PORT', 8400), timeout=5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["memthru"]
CMD ["serve"]
