# `docker compose up` builds everything and serves on 127.0.0.1:8765. Settings go into `.env`.
name: abg

x-build: &build
  context: .
  args:
    BASE: ${ABG_BASE_IMAGE:-debian:bookworm-slim}
    BUILDER: ${ABG_BUILDER_IMAGE:-rust:1.100-bookworm}

# Compose only builds these. The gateway starts a container of one for each step.
x-provider: &provider
  pull_policy: never
  scale: 0
  network_mode: none

services:
  gateway:
    image: abg-gateway:${ABG_IMAGE_TAG:-latest}
    build: { <<: *build, dockerfile: images/gateway.Dockerfile }
    depends_on: [provider-http, provider-browser, provider-stealth]
    pull_policy: never
    restart: unless-stopped
    # Requests in flight are answered first.
    stop_grace_period: 40s
    ports:
      - host_ip: ${ABG_BIND:-127.0.0.1}
        published: ${ABG_PORT:-8765}
        target: 8765
    env_file:
      - { path: .env, required: false }
    environment:
      # These hold inside the container, whatever `.env` says.
      ABG_BIND: 0.0.0.0
      ABG_PORT: 8765
      ABG_DATA_DIR: /var/lib/abg
      ABG_GATE_VOLUME: ${COMPOSE_PROJECT_NAME}_gate
      ABG_IMAGE_TAG: ${ABG_IMAGE_TAG:-latest}
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - ${ABG_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - data:/var/lib/abg
      # The only thing that providers share with the gateway.
      - gate:/run/abg
      # The host's own addresses, which the gate refuses.
      - /proc/1/net:/run/abg-host-net:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # For joining the socket's group and leaving root.
    cap_add: [SETGID, SETUID]
    security_opt:
      - no-new-privileges:true
      # SELinux would forbid a labelled container to connect to the daemon's socket.
      - label=disable

  provider-http:
    <<: *provider
    image: abg-provider-http:${ABG_IMAGE_TAG:-latest}
    build: { <<: *build, dockerfile: images/provider-http.Dockerfile }

  provider-browser:
    <<: *provider
    image: abg-provider-browser:${ABG_IMAGE_TAG:-latest}
    build: { <<: *build, dockerfile: images/provider-browser.Dockerfile }
    # Without BuildKit, images that are built side by side would each compile the source.
    depends_on: [provider-http]

  provider-stealth:
    <<: *provider
    image: abg-provider-stealth:${ABG_IMAGE_TAG:-latest}
    build: { <<: *build, dockerfile: images/provider-stealth.Dockerfile }
    depends_on: [provider-browser]

volumes:
  data:
  gate:
