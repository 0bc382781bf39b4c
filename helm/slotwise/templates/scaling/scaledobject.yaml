{{- if .Values.autoscaling.enabled }}
{{- $kafka := .Values.kafka }}
{{- $prefix := ternary (printf "%s." .Values.dataNamespace) "" (ne .Values.dataNamespace "") }}
{{- $topics := dict "patient" "hospital.events" "consent" "schedule.inputs" "policy" "schedule.events" "explanation" "schedule.events" }}
{{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
{{- /* KEDA would look a short name up in its own namespace. */}}
{{- $brokers := list }}
{{- range include "slotwise.kafkaBootstrap" . | nospace | splitList "," }}
{{- $brokers = append $brokers (regexReplaceAll "^([A-Za-z0-9-]+)(:[0-9]+)$" . (printf "${1}.%s.svc${2}" $.Release.Namespace)) }}
{{- end }}
{{- range $name, $topic := $topics }}
{{- /* 0 replicas stops a service, scaled or not. */}}
{{- with int (get $.Values.services $name).replicas }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "slotwise.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "slotwise.name" (list $ $name) }}
  minReplicaCount: {{ . }}
  maxReplicaCount: {{ min $.Values.autoscaling.maxReplicas $kafka.partitions }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ int $.Values.autoscaling.scaleDownAfterSeconds }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $brokers | quote }}
        consumerGroup: {{ $prefix }}slotwise-{{ $name }}
        topic: {{ $prefix }}{{ $topic }}
        lagThreshold: {{ int $.Values.autoscaling.lagThreshold | quote }}
        offsetResetPolicy: earliest
        # More pods do not help a partition that is stuck.
        excludePersistentLag: "true"
        {{- if hasPrefix "SASL" $kafka.securityProtocol }}
        sasl: {{ get $mechanisms $kafka.sasl.mechanism }}
        {{- end }}
        {{- if hasSuffix "SSL" $kafka.securityProtocol }}
        tls: enable
        {{- end }}
      {{- if or $kafka.sasl.existingSecret $kafka.tls.caSecret $kafka.tls.clientSecret }}
      authenticationRef:
        name: {{ include "slotwise.name" (list $ "scaler") }}
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
