{{- if .Values.trial.enabled }}
{{- range $name, $port := dict "kafka" 9092 "redis" 6379 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "slotwise.metadata" (list $ $name) | nindent 2 }}
spec:
  ports:
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
  selector: {{- include "slotwise.selector" (list $ $name) | nindent 4 }}
{{- end }}
{{- end }}
