# docs/clusters.md says how to make the two secrets, which have no defaults.
name: bo-service

x-tuner: &tuner
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  db:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: bo_service
      POSTGRES_DB: bo_service
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env, as docs/clusters.md shows}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      # Over TCP, because the server that first sets up the volume listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, bo_service]
      interval: 5s
      start_period: 60s

  server:
    <<: *tuner
    command: [serve, --host, 0.0.0.0, --port, "8000", --allow-host, server, --data, /srv/data]
    environment:
      BO_SERVICE_STORE: postgresql://bo_service@db:5432/bo_service
      PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env, as docs/clusters.md shows}
      BO_SERVICE_TOKEN: ${BO_SERVICE_TOKEN:?put it in .env, as docs/clusters.md shows}
      BO_SERVICE_RUNS: /srv/runs
    ports: ["127.0.0.1:${BO_SERVICE_PORT:-8000}:8000"]
    volumes: ["runs:/srv/runs", "./data:/srv/data:ro"]
    networks: [database, default]
    depends_on:
      db: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/api/v1/health")
      interval: 10s
      start_period: 60s

  worker:
    <<: *tuner
    command: [worker]
    environment:
      BO_SERVICE_STORE: http://server:8000
      BO_SERVICE_TOKEN: ${BO_SERVICE_TOKEN:?put it in .env, as docs/clusters.md shows}
      # Containers cannot see each other's processes, and so cannot share out the cores.
      OMP_NUM_THREADS: "1"
    volumes: ["./data:/srv/data:ro"]
    depends_on:
      server: { condition: service_healthy }
    deploy:
      replicas: 2

networks:
  database:
    internal: true

volumes:
  database:
  runs:
