# Put GENIUSFILTER_SECRET_KEY and POSTGRES_PASSWORD in a file named .env; see docs/deploying.md.
x-product: &product
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    GENIUSFILTER_DATABASE_URL: postgres://geniusfilter:${POSTGRES_PASSWORD:?set it in .env}@postgres/geniusfilter
    GENIUSFILTER_BROKER_URL: redis://redis:6379/0
    GENIUSFILTER_SECRET_KEY: ${GENIUSFILTER_SECRET_KEY:?set it in .env}
    GENIUSFILTER_PUBLIC_URL: ${GENIUSFILTER_PUBLIC_URL:-http://localhost:8000}
    GENIUSFILTER_TRUSTED_PROXIES: ${GENIUSFILTER_TRUSTED_PROXIES:-}
    GENIUSFILTER_ADMIN_PASSWORD: ${GENIUSFILTER_ADMIN_PASSWORD:-}
    GENIUSFILTER_METRICS_TOKEN: ${GENIUSFILTER_METRICS_TOKEN:-}
    GENIUSFILTER_LANGUAGE: ${GENIUSFILTER_LANGUAGE:-}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *product
    command: [geniusfilter, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *product
    command: [geniusfilter, worker, --alive-file, worker.alive]
    healthcheck:
      test: [CMD-SHELL, find worker.alive -mmin -1 | grep -q .]
      start_period: 60s

  beat:
    <<: *product
    command: [geniusfilter, scheduler, --alive-file, beat.alive]
    healthcheck:
      test: [CMD-SHELL, find beat.alive -mmin -1 | grep -q .]
      start_period: 60s

  postgres:
    image: postgres:17
    # Parallel queries and vacuum fail in Docker's default of 64 MB.
    shm_size: 1gb
    restart: unless-stopped
    environment:
      POSTGRES_USER: geniusfilter
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, geniusfilter]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
