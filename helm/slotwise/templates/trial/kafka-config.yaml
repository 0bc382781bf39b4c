{{- if .Values.trial.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "slotwise.metadata" (list . "kafka") | nindent 2 }}
data:
  server.properties: |
    process.roles=broker,controller
    node.id=1
    controller.quorum.voters=1@127.0.0.1:9093
    controller.listener.names=CONTROLLER
    listeners=PLAINTEXT://{{ ternary "[::]" .Values.listenAddress (eq .Values.listenAddress "::") }}:9092,CONTROLLER://127.0.0.1:9093
    advertised.listeners=PLAINTEXT://{{ include "slotwise.kafkaBootstrap" . }}
    listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
    log.dirs=/var/lib/kafka/data/log
    auto.create.topics.enable=false
    offsets.topic.replication.factor=1
    offsets.topic.num.partitions=1
    transaction.state.log.replication.factor=1
    transaction.state.log.min.isr=1
    group.initial.rebalance.delay.ms=0
    log.cleaner.dedupe.buffer.size=8000000
{{- end }}
