# Jaeger and PostgreSQL for development, reachable from this machine only.
#   POSTGRES_PASSWORD=... docker compose -f infra/compose.yaml up -d
name: onrecord

services:
  jaeger:
    # Traces are kept in memory, and go when the container stops.
    image: jaegertracing/jaeger:2.21.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0 # Inside the container; the ports below decide who can connect.
    ports:
      - 127.0.0.1:4317:4317 # OTLP over gRPC
      - 127.0.0.1:4318:4318 # OTLP over HTTP
      - 127.0.0.1:16686:16686 # The UI, and the API that `onrecord trace` reads

  postgres:
    image: postgres:17.6-alpine
    environment:
      POSTGRES_DB: onrecord
      POSTGRES_USER: onrecord
      # Without one PostgreSQL refuses to start and says why, while Jaeger can still be started alone.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - record:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --username=onrecord, --dbname=onrecord]
      interval: 5s
      retries: 10

volumes:
  record:
