# docker compose up --build
# The log prints the base URL and a key. Variables come from your shell or from a .env file here.
services:
  memthru:
    build: .
    image: memthru:0.2.0
    ports:
      - 127.0.0.1:8400:8400
    environment:
      # For a model on this machine: http://host.docker.internal:11434/v1
      MEMTHRU_UPSTREAM: ${MEMTHRU_UPSTREAM:-}
      MEMTHRU_UPSTREAM_KEY: ${MEMTHRU_UPSTREAM_KEY:-}
      MEMTHRU_WINDOW: ${MEMTHRU_WINDOW:-}
      MEMTHRU_KEYS: ${MEMTHRU_KEYS:-}
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    # Longer than MEMTHRU_DRAIN_SECONDS, so that open streams finish.
    stop_grace_period: 135s
    restart: unless-stopped

volumes:
  data:
