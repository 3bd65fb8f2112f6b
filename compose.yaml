# A broker, a database, and Wayside between them. docs/docker.md says how to use it.
name: wayside

x-wayside: &wayside
  build: .
  restart: unless-stopped
  environment:
    WAYSIDE_DB: postgres://postgres@postgis/traffic
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    WAYSIDE_TOKEN: ${WAYSIDE_TOKEN:?choose a token for the map and the API}
  depends_on:
    postgis:
      condition: service_healthy
    mosquitto:
      condition: service_started

x-process: &process
  <<: *wayside
  profiles: [cluster]
  volumes: ["./docker/hosts:/home/wayside/hosts:ro"]

services:
  postgis:
    image: postgis/postgis:17-3.5
    # The image is built for no other.
    platform: linux/amd64
    restart: unless-stopped
    environment:
      POSTGRES_DB: traffic
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["facts:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the server that sets up the database listens only on its socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "postgres"]
      interval: 2s
      retries: 60

  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["./docker/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro", "messages:/mosquitto/data"]

  wayside:
    <<: *wayside
    command: serve --listen 0.0.0.0:7878 --data mqtt://mosquitto/v2x/# --retain 7d
    ports: ["127.0.0.1:7878:7878"]

  # These follow the database. When one is lost the other exits, and both are started again.
  watch-0:
    <<: *process
    command: watch red-light-violation --every 1s --record --publish mqtt://mosquitto/alerts --hosts hosts --process 0

  watch-1:
    <<: *process
    command: watch red-light-violation --every 1s --record --publish mqtt://mosquitto/alerts --hosts hosts --process 1

volumes:
  facts:
  messages:
