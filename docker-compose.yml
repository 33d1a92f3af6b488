# The shop on one machine. `make up` generates tokens and passwords into .env
# and starts it; after that, plain `docker compose` commands work too.
#
# With Prometheus and Jaeger:
#   COMPOSE_PROFILES=observability OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4318 make up
name: purchased

services:
  purchased:
    build: .
    command: ["serve"]
    environment:
      PURCHASED_LISTEN: 0.0.0.0:8080
      PURCHASED_DATABASE_URL: postgres://purchased:${POSTGRES_PASSWORD:?run make up, which generates it}@postgres:5432/purchased?sslmode=disable
      PURCHASED_AMQP_URL: amqp://purchased:${RABBITMQ_PASSWORD:?run make up, which generates it}@rabbitmq:5672/
      PURCHASED_SERVICE_TOKEN: ${PURCHASED_SERVICE_TOKEN:?run make up, which generates it}
      PURCHASED_OPERATOR_TOKEN: ${PURCHASED_OPERATOR_TOKEN:?run make up, which generates it}
      PURCHASED_SMTP_URL: smtp://mailpit:1025?tls=off&from=shop@example.com
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: ["CMD", "purchased", "health"]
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
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up, which generates it}
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql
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
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run make up, which generates it}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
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
  postgres:
  rabbitmq:
  prometheus:
