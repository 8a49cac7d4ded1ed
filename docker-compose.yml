# One machine, one broker: for trying paidan out. docs/containers.md says how to use it.
name: paidan

x-paidan: &paidan
  build: .
  init: true
  volumes:
    - state:/var/lib/paidan

# For the services that train. With no ENCODER_FOLDER, an empty volume stands in for it.
x-encoder-folder: &encoder-folder ${ENCODER_FOLDER:-no-encoder}:/encoder:ro
x-encoder: &encoder
  HF_ENDPOINT: # passed on only if it is set
  ENCODER: ${ENCODER_FOLDER:+/encoder}

x-worker: &worker
  <<: *paidan
  command: [paidan, worker]
  restart: unless-stopped
  stop_grace_period: 40s # longer than worker.shutdown_seconds
  depends_on:
    first-start: {condition: service_completed_successfully}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9464/healthz", timeout=5)
    interval: 30s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      retries: 10

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes"]
    ports: ["127.0.0.1:6379:6379"]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 15s

  first-start:
    <<: *paidan
    command: [sh, /usr/local/bin/first-start.sh, /messages, "kafka:19092"]
    depends_on:
      kafka: {condition: service_healthy}
    volumes:
      - state:/var/lib/paidan
      - ${TRAINING_DATA:-./worker/sample}:/messages:ro
      - *encoder-folder
    environment:
      <<: *encoder
      RECIPE: ${RECIPE:-cascade}
      TARGET_ACCURACY: ${TRAINING_DATA:+0.95}

  worker:
    <<: *worker
    ports: ["127.0.0.1:9464:9464"]
    environment:
      PAIDAN_MONITOR__HOST: 0.0.0.0 # inside the container; the published port is on loopback

  sidecar:
    <<: *paidan
    command: [paidan, sidecar]
    restart: unless-stopped
    depends_on:
      first-start: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
    ports: ["127.0.0.1:9470:9470"] # the console, and metrics
    volumes:
      - state:/var/lib/paidan
      - *encoder-folder
    environment:
      <<: *encoder
      PAIDAN_REDIS__URL: redis://redis:6379
      PAIDAN_SIDECAR__HOST: 0.0.0.0
      TZ: ${TZ:-UTC} # of the times that the console shows
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9470/healthz", timeout=5)
      interval: 30s

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    ports: ["127.0.0.1:9465:9464"]
    environment:
      PAIDAN_MONITOR__HOST: 0.0.0.0
      PAIDAN_WORKER__DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  # A second stream beside the citizen messages, with a model and a paidan.toml of its own.
  news-first-start:
    <<: *paidan
    profiles: [news]
    command:
      [sh, /usr/local/bin/first-start.sh, /messages, "kafka:19092", --stream, news, --topic, news.articles]
    depends_on:
      kafka: {condition: service_healthy}
    volumes:
      - news:/var/lib/paidan
      - ${NEWS_DATA:-./var/news-data}:/messages:ro
      - *encoder-folder
    environment:
      <<: *encoder
      RECIPE: ${NEWS_RECIPE:-legact-lite}
      TARGET_ACCURACY: 0.95

  news-worker:
    <<: *worker
    profiles: [news]
    depends_on:
      news-first-start: {condition: service_completed_successfully}
    volumes:
      - news:/var/lib/paidan
    ports: ["127.0.0.1:9466:9464"]
    environment:
      PAIDAN_MONITOR__HOST: 0.0.0.0

volumes:
  kafka:
  news:
  no-encoder:
  redis:
  state:
