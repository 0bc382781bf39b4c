# Start from values-trial.yaml or values-production.yaml. docs/deployment.md is the guide.

# Replaces the prefix of every resource's name.
fullnameOverride: ""

image:
  # `make image` builds it. Push it to a registry that the cluster can reach.
  repository: slotwise
  # By default the chart's appVersion. A digest, if given, is used instead.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  # Names of existing Secrets.
  pullSecrets: []

auth:
  # A Secret with the two keys below. Without one the chart makes its own, and keeps it through
  # upgrades and uninstalls. Tools that only render the chart, such as Argo CD, must name one.
  existingSecret: ""
  adminTokenKey: admin-token
  # It signs patients' links and keys the hash of patient numbers, so it must never change.
  secretKeyKey: secret-key

hospital:
  # Shown on the patient's page.
  name: ""
  phone: ""

# Where browsers reach Slotwise. By default, the ingress's host.
publicUrl: ""
# Addresses or ranges whose X-Forwarded-For is believed: the ingress controller's pods.
trustedProxies: []
# Put before every topic, consumer group and Redis key, so that installations can share servers.
dataNamespace: ""
logLevel: info
# "::" on a cluster that has only IPv6.
listenAddress: 0.0.0.0

kafka:
  # HOST:PORT, or several with commas between them. Ignored if trial.enabled.
  bootstrap: kafka:9092
  # PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
  securityProtocol: PLAINTEXT
  sasl:
    mechanism: SCRAM-SHA-512
    username: ""
    existingSecret: ""
    passwordKey: password
  tls:
    # A Secret with the brokers' authority, unless it is a public one.
    caSecret: ""
    caKey: ca.crt
    # A Secret with a client certificate, for mutual TLS.
    clientSecret: ""
    certKey: tls.crt
    keyKey: tls.key
  # The most pods that can share one service's work. It can never be changed afterwards.
  partitions: 12
  # 0 means 3, or the number of brokers if that is less.
  replication: 0
  retentionDays: 7
  # Run a job that creates the topics that are missing. It never alters one that exists.
  createTopics: true

redis:
  # One primary, version 7 or later, with `maxmemory-policy noeviction`. rediss:// is TLS.
  # Ignored if trial.enabled.
  url: redis://redis:6379/0
  existingSecret: ""
  passwordKey: password
  tls:
    caSecret: ""
    caKey: ca.crt
    clientSecret: ""
    certKey: tls.crt
    keyKey: tls.key

# Each service also takes `env`, `nodeSelector`, `tolerations` and `affinity` of its own.
# A process uses one core at most, so scale by replicas. docs/operations.md has the sizing.
services:
  gateway:
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 384Mi}
      limits: {memory: 1536Mi}
  patient:
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 192Mi}
      limits: {memory: 768Mi}
  policy:
    replicas: 2
    resources:
      requests: {cpu: 500m, memory: 384Mi}
      limits: {memory: 1536Mi}
  consent:
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 256Mi}
      limits: {memory: 1Gi}
  explanation:
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}

# For every service: more variables, as a container takes them, and more volumes.
env: []
volumes: []
volumeMounts: []

# For every pod.
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# The `restricted` pod security level. On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Scales the four workers on their consumer lag, from `replicas` upwards. It needs KEDA 2.14.
autoscaling:
  enabled: false
  # Never more than kafka.partitions.
  maxReplicas: 12
  # Unhandled messages for each pod.
  lagThreshold: 1000
  # Every change of scale moves lists between pods, so shrink slowly.
  scaleDownAfterSeconds: 900
  # Where KEDA runs, so that the trial's Kafka lets it in.
  kedaNamespace: keda

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: ""
  # A Secret with the host's certificate. Empty leaves that to the controller's default.
  tlsSecret: ""
  # A second ingress for the same host that passes only the patient's page, for a controller
  # that faces the internet.
  patients:
    enabled: false
    className: ""
    annotations: {}

# docs/access.md describes these.
oidc:
  issuer: ""
  clientId: ""
  existingSecret: ""
  clientSecretKey: client-secret
  rolesClaim: groups
  # By value of that claim, such as `eye-bookings: {role: coordinator, lists: [eyes]}`.
  roles: {}

# HL7 v2 over MLLP, with a port for each list. docs/integrations.md describes it.
mllp:
  # Such as `ortho: 2575`.
  ports: {}
  # A Secret with tls.crt, tls.key and ca.crt, the authority of the senders' certificates.
  tlsSecret: ""
  # MLLP has no passwords. This lets in whoever networkPolicy.mllpFrom does, with no certificate.
  insecure: false
  service:
    type: ClusterIP
    annotations: {}

# A language model that rewords explanations. docs/explanations.md describes it.
llm:
  # none, anthropic or openai.
  provider: none
  url: ""
  model: ""
  existingSecret: ""
  apiKeyKey: api-key
  # With either, the gateway calls the model too. `questions` sends it whatever is typed as one.
  questions: false
  narratives: false

# Each `…From` and `…To` is a list of NetworkPolicy peers. An empty one means anywhere.
networkPolicy:
  enabled: true
  gatewayFrom: []
  metricsFrom:
    - namespaceSelector: {}
  mllpFrom: []
  kafkaTo: []
  # By default those in kafka.bootstrap. Give them all if the brokers advertise others.
  kafkaPorts: []
  redisTo: []
  # Whole egress rules. The gateway calls the OIDC provider and the receivers of notices.
  gatewayEgress:
    - ports: [{port: 443}]
  # The language model, on the port of llm.url.
  llmTo: []

monitoring:
  # These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  rules:
    enabled: false
    labels: {}
    # Names of alerts to leave out.
    disabled: []
    # Where docs/monitoring.md is published. Each alert's runbook_url begins with it.
    runbookUrl: docs/monitoring.md
  # A ConfigMap for Grafana's sidecar.
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}

# Tunes the agents to coordinators' edits. Weights that do better then serve every list.
tuning:
  enabled: false
  schedule: "0 2 * * 0"
  # Whose edits to learn from, and how many there must be.
  lists: []
  minEdits: 50
  # A Secret with a viewer's token for those lists.
  existingSecret: ""
  tokenKey: token
  # `make image-train` builds it. By default the image's tag with `-train` after it.
  imageTag: ""
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 3Gi}
  # The job writes the weights here and every policy pod reads them, so it is ReadWriteMany.
  existingClaim: ""
  storageClass: ""

# One Kafka node and one Redis, with neither TLS nor passwords. Not for real patients.
trial:
  enabled: false
  kafka:
    image: apache/kafka:4.0.2
    storage: 4Gi
    storageClass: ""
    resources:
      requests: {cpu: 200m, memory: 640Mi}
      limits: {memory: 1Gi}
  redis:
    image: redis:7.4-alpine
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 512Mi}
