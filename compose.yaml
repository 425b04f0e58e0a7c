# Callsheet on PostgreSQL and Redis. docs/deployment.md says what to put in .env.
x-callsheet: &callsheet
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: ["data:/data"]
  environment:
    CALLSHEET_URL: ${CALLSHEET_URL:-http://127.0.0.1:8765}
    CALLSHEET_SECRET_KEY: ${CALLSHEET_SECRET_KEY:?Put it in .env}
    CALLSHEET_OLLAMA_URL: "off"
    DATABASE_URL: postgres://callsheet:${POSTGRES_PASSWORD:?Put it in .env}@postgres/callsheet
    CELERY_BROKER_URL: redis://redis:6379/0
    # A proxy on the host reaches the container from a private address.
    FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *callsheet
    command: [callsheet, serve, --host, 0.0.0.0, --port, "8765", --no-browser, --no-worker]
    ports: ["127.0.0.1:8765:8765"]
  worker:
    <<: *callsheet
    command: [callsheet, worker]
  postgres:
    image: postgres:15
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: callsheet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, callsheet]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
