# The whole of Slotwise on one machine, with its dashboards: `make compose`. Not for real patients.
# Only the gateway, Prometheus and Grafana are published, and only on this machine's loopback.
name: slotwise

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  SLOTWISE_KAFKA_BOOTSTRAP: kafka:9092
  SLOTWISE_KAFKA_PARTITIONS: "4"
  SLOTWISE_REDIS_URL: redis://redis:6379/0

x-service: &service
  <<: *confined
  image: slotwise:local
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  environment: *settings
  # They wait for Kafka and Redis by themselves, and create the topics.
  depends_on: [kafka, redis]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/readyz")
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  gateway:
    <<: *service
    # The other four use the image that this one builds.
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [run, gateway]
    environment:
      <<: *settings
      SLOTWISE_ADMIN_TOKEN: ${SLOTWISE_ADMIN_TOKEN:?`make compose` makes one}
      SLOTWISE_SECRET_KEY: ${SLOTWISE_SECRET_KEY:?`make compose` makes one}
      SLOTWISE_PUBLIC_URL: http://127.0.0.1:8000
    ports: ["127.0.0.1:8000:8000"]
  patient:
    <<: *service
    command: [run, patient]
  policy:
    <<: *service
    command: [run, policy]
  consent:
    <<: *service
    command: [run, consent]
  explanation:
    <<: *service
    command: [run, explanation]

  kafka:
    <<: *confined
    image: apache/kafka:4.0.2
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_HEAP_OPTS: -Xmx640m
    volumes: ["kafka:/var/lib/kafka/data"]

  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    read_only: true
    # It saves nothing: the services rebuild an empty Redis from Kafka.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/slotwise/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/slotwise/dashboards/slotwise-waiting-list.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ../helm/slotwise/files/dashboards:/etc/slotwise/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  kafka:
  prometheus:
