# The hospital's own Kafka and Redis. Copy this file, and change the names and addresses.
# As it stands it fits examples/strimzi.yaml, applied in the same namespace.
# It needs KEDA, the Prometheus Operator and an ingress controller.

image:
  repository: registry.hospital.example/slotwise

auth:
  existingSecret: slotwise-auth

hospital:
  name: Example Hospital

kafka:
  bootstrap: hospital-kafka-bootstrap:9093
  securityProtocol: SASL_SSL
  sasl:
    username: slotwise
    existingSecret: slotwise
  tls:
    caSecret: hospital-cluster-ca-cert
  partitions: 12
  replication: 3

redis:
  url: rediss://redis.hospital.example:6380/0
  existingSecret: slotwise-redis
  tls:
    caSecret: slotwise-redis

ingress:
  enabled: true
  host: slotwise.hospital.example
  tlsSecret: slotwise-tls

# The range of the cluster's pods. The policy below lets only the controller's reach the gateway.
trustedProxies: [10.0.0.0/8]

networkPolicy:
  gatewayFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress}
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  kafkaTo:
    - podSelector:
        matchLabels: {strimzi.io/cluster: hospital}

autoscaling:
  enabled: true

monitoring:
  serviceMonitor:
    enabled: true
  rules:
    enabled: true
  dashboards:
    enabled: true
