# docker compose up                       one server on the CPU
# docker compose --profile gpu up         one server on the GPUs
# docker compose --profile replicas up    two slim servers on PostgreSQL, behind a load balancer
#
# Dragoman is on port 8000, Grafana on 3000 and Prometheus on 9090, for this machine only.

name: dragoman

x-environment: &environment
  # Safe while the port is published on loopback alone. Drop it if you publish it further.
  DRAGOMAN_OPEN_ACCESS: "true"
  DRAGOMAN_PAIRS: ${DRAGOMAN_PAIRS:-}

x-server: &server
  environment: *environment
  volumes: [data:/data]
  networks:
    default:
      aliases: [dragoman] # The name by which Prometheus finds every server.
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  dragoman:
    <<: *server
    profiles: ["", cpu] # The empty one is in force when no other is named.
    build: { context: ., target: cpu }
    ports: [127.0.0.1:8000:8000]

  gpu:
    <<: *server
    profiles: [gpu]
    build: { context: ., target: cuda }
    ports: [127.0.0.1:8000:8000]
    environment:
      <<: *environment
      DRAGOMAN_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  # Slim servers cannot convert models, so the full image does that first.
  pull:
    profiles: [replicas]
    build: { context: ., target: cpu }
    entrypoint: [sh, -c, 'dragoman models pull $$(echo "$$DRAGOMAN_PAIRS" | tr , " ")']
    environment: *environment
    volumes: [data:/data]
    init: true

  replica:
    <<: *server
    profiles: [replicas]
    build: { context: ., target: slim }
    deploy: { replicas: 2 }
    environment:
      <<: *environment
      DRAGOMAN_DATABASE_URL: postgresql://dragoman@postgres/dragoman
      PGPASSWORD: ${POSTGRES_PASSWORD:-dragoman}
    networks:
      default:
        aliases: [dragoman]
      database:
    depends_on:
      pull: { condition: service_completed_successfully }
      postgres: { condition: service_healthy }

  balancer:
    profiles: [replicas]
    image: caddy:2.10
    ports: [127.0.0.1:8000:8000]
    volumes: [./service/deploy/Caddyfile:/etc/caddy/Caddyfile:ro]
    restart: unless-stopped

  postgres:
    profiles: [replicas]
    image: postgres:17
    environment:
      POSTGRES_USER: dragoman
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-dragoman}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dragoman]
      interval: 5s
      retries: 12
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: [127.0.0.1:9090:9090]
    volumes:
      - ./service/deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: [127.0.0.1:3000:3000]
    environment:
      # Anyone on this machine may look, and there is no account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/dragoman.json
    volumes:
      - ./service/deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./service/deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
  prometheus:
