{{- if .Values.disruptionBudget.enabled }}
{{- range $name, $_ := .Values.services }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "slotwise.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  # No pod is ready while Kafka is away, and that must not block the drain that would mend it.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "slotwise.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- end }}
