# The shop on one machine. `docker compose up` starts it with sample data, and
# prints a curl line. With PURCHASED_COMMAND=serve it adds and prints nothing.
#
# With Prometheus and Jaeger:
#   COMPOSE_PROFILES=observability OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4318 docker compose up
name: purchased

services:
  # Writes a file for each secret: the value in .env, else the last one, else a new one.
  secrets:
    image: alpine:3.22.1
    environment:
      PURCHASED_SERVICE_TOKEN: ${PURCHASED_SERVICE_TOKEN:-}
      PURCHASED_OPERATOR_TOKEN: ${PURCHASED_OPERATOR_TOKEN:-}
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
      RABBITMQ_PASSWORD: ${RABBITMQ_PASSWORD:-}
    command:
      - sh
      - -ec
      - |
        cd /secrets
        for name in PURCHASED_SERVICE_TOKEN PURCHASED_OPERATOR_TOKEN POSTGRES_PASSWORD RABBITMQ_PASSWORD; do
          value=$$(printenv $$name)
          [ -n "$$value" ] || [ ! -s $$name ] || continue
          printf %s "$${value:-$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')}" >new
          mv new $$name
        done
    volumes:
      - secrets:/secrets

  purchased:
    build: .
    entrypoint:
      - sh
      - -ec
      - |
        export PURCHASED_SERVICE_TOKEN="$$(cat /secrets/PURCHASED_SERVICE_TOKEN)"
        export PURCHASED_OPERATOR_TOKEN="$$(cat /secrets/PURCHASED_OPERATOR_TOKEN)"
        export PURCHASED_DATABASE_URL="postgres://purchased:$$(cat /secrets/POSTGRES_PASSWORD)@postgres:5432/purchased?sslmode=disable"
        export PURCHASED_AMQP_URL="amqp://purchased:$$(cat /secrets/RABBITMQ_PASSWORD)@rabbitmq:5672/"
        exec purchased "$$@"
      - purchased
    command: ["${PURCHASED_COMMAND:-dev}"]
    environment:
      PURCHASED_LISTEN: 0.0.0.0:8080
      PURCHASED_DEV_DIR: /tmp/purchased
      # For `docker compose run --rm purchased outbox dead` and the like.
      PURCHASED_URL: http://purchased:8080
      PURCHASED_SMTP_URL: smtp://mailpit:1025?tls=off&from=shop@example.com
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    volumes:
      - secrets:/secrets:ro
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: ["CMD", "purchased", "health", "--url", "http://127.0.0.1:8080"]
      interval: 5s
      start_period: 30s
    depends_on:
      postgres:
        condition: service_healthy
      rabbitmq:
        condition: service_healthy
      mailpit:
        condition: service_started
    # The service may take 30 s to finish the requests that it accepted.
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:18.6
    environment:
      POSTGRES_USER: purchased
      POSTGRES_PASSWORD_FILE: /secrets/POSTGRES_PASSWORD
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql
      - secrets:/secrets:ro
    depends_on: &secrets-exist
      secrets:
        condition: service_completed_successfully
    healthcheck:
      # Over TCP: during first set-up a temporary server answers on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "purchased"]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:4.2.5
    # The node files its data under its host name; a new name is an empty broker.
    hostname: rabbitmq
    # Else the health check runs as root, and may create a cookie that the broker cannot read.
    user: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: purchased
    command: ["sh", "-ec", "export RABBITMQ_DEFAULT_PASS=\"$$(cat /secrets/RABBITMQ_PASSWORD)\"; exec rabbitmq-server"]
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - secrets:/secrets:ro
    depends_on: *secrets-exist
    healthcheck:
      test: ["CMD", "rabbitmq-diagnostics", "--quiet", "check_port_connectivity"]
      interval: 15s
      start_period: 60s
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit:v1.30.1
    ports:
      - 127.0.0.1:8025:8025
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [observability]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    profiles: [observability]
    ports:
      - 127.0.0.1:16686:16686
    restart: unless-stopped

volumes:
  secrets:
  postgres:
  rabbitmq:
  prometheus:
